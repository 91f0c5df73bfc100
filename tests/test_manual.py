"""The manual: the README's and the tutorial's code blocks run as they stand, and every link resolves.

MBTIBENCH_MANUAL_FILE names a corpus to use in place of the synthetic one. MBTIBENCH_MANUAL_BIN names a folder with
another install's `mbtibench` and `python`, which then cannot see this checkout.
"""

import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import sysconfig
import tomllib
import urllib.request
from fnmatch import fnmatch
from pathlib import Path

import pytest

from tests.cli.test_processes import free_port
from tests.conftest import ROOT
from tests.support import results, wait_until, write_corpus

README, TUTORIAL = ROOT / "README.md", ROOT / "docs/tutorial.md"
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
FENCE = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
INSTALLING = ("make ", "pip ")  # too slow to run, so their names are checked instead


def blocks(page, *languages):
    return [(language, code) for language, code in FENCE.findall(page.read_text("utf-8")) if language in languages]


def prose(page):
    return FENCE.sub("", page.read_text("utf-8"))


def steps(page):
    """(language, code) of each shell line and each Python block, in order."""
    assert {language for language, _ in FENCE.findall(page.read_text("utf-8"))} <= {"sh", "python", "text"}
    for language, code in blocks(page, "sh", "python"):
        yield from ((language, piece) for piece in (code.splitlines() if language == "sh" else [code]))


class Reader:
    """Follows a page in a folder of its own."""

    def __init__(self, folder, corpus):
        self.folder, self.corpus = folder, corpus
        self.printed = {}  # by the step's code
        self.served_runs = None
        self.env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        if other := os.environ.get("MBTIBENCH_MANUAL_BIN"):
            scripts = Path(other).absolute()
            self.python = scripts / "python"
        else:
            scripts, self.python = Path(sysconfig.get_path("scripts")), sys.executable
            self.env["PYTHONPATH"] = str(ROOT)
        assert (scripts / "mbtibench").exists(), f"mbtibench is not installed in {scripts}"
        self.env["PATH"] = f"{scripts}{os.pathsep}{os.environ['PATH']}"

    def follow(self, page, file_name):
        if own := os.environ.get("MBTIBENCH_MANUAL_FILE"):
            shutil.copyfile(own, self.folder / file_name)
        else:
            write_corpus(self.folder / file_name, self.corpus)
        for language, code in steps(page):
            if language == "python":
                self.printed[code] = self._run([self.python, "-c", code])
            elif code.startswith("mbtibench ui"):
                self.printed[code] = self._serve(shlex.split(code, comments=True))
            elif not code.startswith(INSTALLING):
                command, _, comment = map(str.strip, code.partition("  #"))
                if command not in self.printed:
                    self.printed[command] = self._run(["sh", "-c", command])
                for promised in re.findall(r"runs/[\w/.-]+", comment):
                    assert (self.folder / promised).stat().st_size, code

    def output_of(self, words):
        [output] = [output for code, output in self.printed.items() if words in code]
        return output

    def _run(self, command):
        done = subprocess.run(command, cwd=self.folder, env=self.env, capture_output=True, text=True, timeout=600)
        assert done.returncode == 0 and "Traceback" not in done.stderr, f"{command}\n{done.stdout}{done.stderr}"
        return done.stdout

    def _serve(self, command):
        """Start the UI on a free port, ask it for the runs behind its first link, and press Ctrl-C."""
        port, log = free_port(), self.folder / "ui.log"
        address = f"http://127.0.0.1:{port}"
        ask = urllib.request.build_opener(urllib.request.ProxyHandler({})).open
        with log.open("w") as file:
            server = subprocess.Popen(
                [*command, "--port", str(port)],
                cwd=self.folder,
                env=self.env,
                stdout=file,
                stderr=file,
                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job ignores Ctrl-C
            )
        try:
            wait_until(lambda: server.poll() is not None or ask(f"{address}/health", timeout=5).status == 200)
            experiment = re.search(f"{address}/#/experiments/([^/]+)/runs", log.read_text())
            assert experiment and server.poll() is None, log.read_text()
            query = json.dumps({"experiment_ids": [experiment[1]]}).encode()
            search = urllib.request.Request(
                f"{address}/api/2.0/mlflow/runs/search", query, {"Content-Type": "application/json"}
            )
            self.served_runs = json.load(ask(search, timeout=60))["runs"]
            server.send_signal(signal.SIGINT)
            assert server.wait(timeout=60) == 130
        finally:
            server.kill()  # its guard then ends MLflow
            server.wait()
        return log.read_text()


def scores_by_model(folder):
    """Each run's macro-F1, which must beat its baseline."""
    metrics = {run["config"]["model"]["name"]: run["metrics"] for run in results(folder / "runs")}
    assert all(own["mean/macro_f1"] > own["baseline/mean/macro_f1"] for own in metrics.values())
    return {model: own["mean/macro_f1"] for model, own in metrics.items()}


def ranked_models(output):
    return re.findall(r"^=?\d+ +(\w+).* axes ", output, re.MULTILINE)


def test_the_tutorial_and_the_readme_run_as_they_stand(tmp_path, planted):
    """In one folder, and without repeating a command: each takes seconds to start."""
    reader = Reader(tmp_path, planted)
    reader.follow(TUTORIAL, "corpus.csv")
    check_the_tutorial(reader, tmp_path)
    reader.follow(README, "kaggle_3045.csv")
    shown = re.findall(r"^\| =?\d+ \| \[?(\w+)", prose(README), re.MULTILINE)
    ranked = ranked_models(reader.output_of("kaggle_3045.csv"))
    assert sorted(ranked) == sorted(shown) and set(shown) <= set(scores_by_model(tmp_path))


def check_the_tutorial(reader, folder):
    (_, layout), (_, audit), (_, table) = blocks(TUTORIAL, "text")
    assert layout.splitlines()[0] == (folder / "corpus.csv").read_text("utf-8").partition("\n")[0]
    for excerpt, step in ((audit, "mbtibench audit"), (table, "mbtibench -m")):
        labels = [cell for cell in re.split(r" {2,}|\n", excerpt) if re.search("[a-z]", cell)]
        assert [label for label in labels if label not in reader.output_of(step)] == []

    scores = scores_by_model(folder)
    assert sorted(scores) == sorted([*ranked_models(table), "mine"])
    from_python = reader.output_of("import mbtibench")
    assert float(from_python.split()[0]) == pytest.approx(scores["mine"], abs=1e-6)
    page = (folder / "runs/report.html").read_text("utf-8")
    assert all(f" {model} " in from_python and model in page for model in scores)  # so they share one ranking
    ranked = [scores[model] for model in ranked_models(reader.output_of("mbtibench report"))]
    assert ranked == sorted(scores.values(), reverse=True)

    assert "/#/compare-runs" in reader.output_of("mbtibench ui")
    assert sorted(run["info"]["run_name"].split()[0] for run in reader.served_runs) == sorted(scores)
    assert re.search(r" [IE][NS][TF][JP] +IE +[IE] ", reader.output_of("mbtibench predict"))


def test_the_make_targets_extras_and_install_lines_exist():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    everything = "\n".join(page.read_text("utf-8") for page in PAGES if page.name != "CHANGELOG.md")
    targets = set(re.findall(r"(?:^|`)make ([\w-]+)(?=`|$|  )", everything, re.MULTILINE))
    assert {"run", "test"} <= targets <= set(re.findall(r"^([\w-]+):", (ROOT / "Makefile").read_text(), re.MULTILINE))
    assert "make test" in (ROOT / ".ci/run").read_text().splitlines()

    extras = ",".join(re.findall(r'pip install "\.\[(.*?)\]"', everything)).split(",")
    listed = re.findall(r"`([\w-]+)`", " ".join(re.findall(r"^\| (`.*?) \|", prose(README), re.MULTILINE)))
    assert listed and {*extras, *listed} <= set(project["optional-dependencies"])

    wheel = f"{project['name']}-{project['version']}-py3-none-any.whl"
    for _, line in steps(README):
        if line.startswith("pip "):
            _, verb, source = shlex.split(line, comments=True)
            assert verb == "install" and (source in (".", "git+$URL") or fnmatch(wheel, source))


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.+)$", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    text = re.sub(r"`[^`\n]*`", "", prose(page))
    found = re.findall(r"\]\(([^)\s]+)\)", text) + re.findall(r'<img src="([^"]+)"', text)
    return [link for link in found if "://" not in link]


def resolves(link, source, folder):
    path, _, anchor = link.partition("#")
    target = folder / path if path else source
    return target.exists() and (not anchor or anchor in anchors(target))


def test_links_and_anchors_resolve():
    assert [(page.name, link) for page in PAGES for link in links(page) if not resolves(link, page, page.parent)] == []


def test_the_readme_lists_every_page():
    assert {f"docs/{page.name}" for page in ROOT.glob("docs/*.md")} <= set(links(README))


def test_pages_that_the_code_names_exist():
    sources = [path for folder in ("mbtibench", "benchmarks", "examples") for path in (ROOT / folder).rglob("*.py")]
    named = {link for path in sources for link in re.findall(r"docs/[\w-]+\.md(?:#[\w-]+)?", path.read_text("utf-8"))}
    assert named and [link for link in named if not resolves(link, None, ROOT)] == []
