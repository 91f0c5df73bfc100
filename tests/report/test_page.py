import base64
import json
import re
import shutil
from dataclasses import replace
from html import unescape
from xml.etree import ElementTree

import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier

import mbtibench
from mbtibench.core.errors import UserError
from mbtibench.core.traits import KAGGLE_COUNTS, TYPES
from mbtibench.models.base import Context
from mbtibench.records import store
from mbtibench.records import studies as records
from mbtibench.report import charts, draw_run, exports
from mbtibench.report.blocks import Table
from mbtibench.report.board import rank
from mbtibench.report.canvas import render, style
from mbtibench.report.measures import measure_of
from mbtibench.report.sections import finding
from mbtibench.report.sections.inspection import strongest_words
from mbtibench.report.tree_view import tree_facts, view_tree
from mbtibench.runner.plan import spec_of
from mbtibench.studies import published, write_report
from mbtibench.tasks import task_of
from tests.report.compiling import faults_in_latex, needs_latex
from tests.report.reading import rows, texts_of, words_on
from tests.support import failure, matrix_of, new_model, rows_of, score_file, write_corpus, write_csv

FILE_NAME = "<img src=x onerror=alert(1)>$^$&.csv"
CATEGORIES = ("=1+1", "<b>x</b>", r"$\nope{$", r"\input{a}|_%")
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
QUIET = "--disable-background-networking --disable-component-update --disable-sync --no-first-run --disable-quic"


@pytest.fixture(scope="module")
def hostile(tmp_path_factory):
    """A report on a file, categories, a model name and an error that would all do harm as markup."""
    folder, random = tmp_path_factory.mktemp("hostile"), np.random.default_rng(0)
    header = [f"{number}\t{name}" for number, name in enumerate(CATEGORIES, 1)]
    (folder / "own.dic").write_text("\n".join(["%", *header, "%", "calm\t1", "loud\t2", "plan\t3", "roam\t4"]))
    words = {"I": "calm", "E": "loud", "J": "plan", "P": "roam"}
    authors = [
        (code, " ".join([words[code[0]]] * 4 + [words[code[3]]] * 4 + [*random.choice([*words.values()], 3), f"w{n}"]))
        for n, code in enumerate(TYPES * 5)
    ]
    settings = {
        "data": {"path": write_csv(folder / FILE_NAME, [("type", "posts"), *authors])},
        "features": {"name": "lexicon", "path": folder / "own.dic"},
    }
    output = folder / "runs"
    mbtibench.run(model="tree", output_dir=output, **settings)
    result = mbtibench.run(model="logistic", **settings)
    result.config["model"]["name"] = "<script>alert(2)</script>"
    store.save(result, output, draw_run)
    error = "</td><script>alert(3)</script>\x1b"
    store.save(failure(result.config | {"seed": 9}, error), output)
    write_report(output)
    return output


def test_users_text_stays_text_in_every_file(hostile):
    page = (hostile / "report.html").read_text(encoding="utf-8")
    assert not re.search("<script|<img src=x|<b>x|\x1b", page)
    assert all(text in words_on(hostile / "report.html") for text in (FILE_NAME, "<script>alert(3)", *CATEGORIES))
    assert set(CATEGORIES) <= set(texts_of((hostile / "report" / "board1-words.svg").read_bytes()))
    assert {"'=1+1", *CATEGORIES[1:]} == {row["feature"] for row in rows(hostile, "board1-words")}
    latex = "".join(path.read_text(encoding="utf-8") for path in hostile.glob("report/*.tex"))
    assert r"\textbackslash{}input\{a\}" in latex and not re.search(r"\\input\{a|\\nope|[^\\]\$", latex)
    assert not any(re.search(r"(?<!\\)<", path.read_text(encoding="utf-8")) for path in hostile.glob("report/*.md"))
    for path in hostile.rglob("*.svg"):
        assert not ElementTree.parse(path).findall(".//{*}script")


@pytest.mark.skipif(CHROMIUM is None, reason="no Chromium on PATH")
def test_page_in_a_browser(hostile, tmp_path):
    playwright = pytest.importorskip("playwright.sync_api")
    alone = shutil.copy(hostile / "report.html", tmp_path)  # without the files beside it
    events = []
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=CHROMIUM, args=QUIET.split())
        page = browser.new_page(viewport={"width": 1000, "height": 800})
        for kind in ("dialog", "pageerror", "console"):
            page.on(kind, lambda event: events.append(event))
        page.on("request", lambda request: request.url.startswith(("data:", "file:")) or events.append(request))
        page.goto(f"file://{alone}")

        assert FILE_NAME in page.inner_text("#finding h2") and "better than chance" in page.inner_text("#finding h2")
        assert page.locator("table").first.bounding_box()["y"] > page.locator("img").first.bounding_box()["y"]
        widths = page.evaluate("[...document.images].map(image => image.naturalWidth)")
        assert len(widths) == len(list(hostile.glob("report/*.svg"))) > 5 and all(widths)
        folded = page.locator("details", has_text="board1-words")
        assert not folded.locator("table").is_visible()
        folded.locator("summary").click()
        assert all(category in folded.locator("table").inner_text() for category in CATEGORIES)
        page.click("nav >> text=Failures")
        assert 0 <= page.locator("#failures").bounding_box()["y"] < 800
        page.set_viewport_size({"width": 390, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= 390
        for source, shown_width in page.evaluate("[...document.images].map(image => [image.src, image.width])"):
            svg = base64.b64decode(source.partition(",")[2]).decode()
            pixels_per_point = shown_width / float(re.search(r'width="([\d.]+)pt"', svg)[1])
            assert min(map(float, re.findall(r"font(?:-size)?: [^;]*?([\d.]+)px", svg))) * pixels_per_point >= 10
        browser.close()
    assert events == []


def test_every_table_and_figure_is_a_file_in_each_format(hostile):
    names = {s: {path.stem for path in hostile.glob(f"report/*.{s}")} for s in ("csv", "md", "tex", "svg", "png")}
    assert names["csv"] == names["md"] - {"paper-methods"} == names["tex"] - {"paper-methods", "paper"}
    assert names["svg"] == names["png"]
    linked = re.findall(r'<a href="report/([^"]+)" download>', (hostile / "report.html").read_text(encoding="utf-8"))
    assert sorted([*linked, "paper.tex"]) == sorted(path.name for path in hostile.glob("report/*"))
    assert words_on(hostile / "report.html").count("Table ") == len(names["csv"]) > 0
    assert all(path.read_bytes().startswith(b"\x89PNG") for path in hostile.glob("report/*.png"))


def test_ranking_shows_each_score_beside_its_baseline(hostile):
    (board,) = rank(store.load_all(hostile))
    *shown, majority, chance = rows(hostile, "board1-ranking")
    for row, entry in zip(shown, board.entries, strict=True):
        metrics = entry.runs[0].metrics
        assert row["accuracy"] == f"{100 * metrics['mean/accuracy']:.1f}" and "own.dic" in row["model"]
    for row, name, prefix in ((majority, "majority baseline", "baseline"), (chance, "chance", "chance")):
        assert (row["model"], row["accuracy"]) == (name, f"{100 * metrics[f'{prefix}/mean/accuracy']:.1f}")


@needs_latex
def test_any_text_compiles_and_stays_on_the_page(hostile, tmp_path):
    assert faults_in_latex(hostile / "report", tmp_path) == []


def test_every_caption_stands_alone(hostile):
    page = (hostile / "report.html").read_text(encoding="utf-8").replace("\xa0", " ")
    captions = re.findall(r'<b>(?:Table|Figure) \d+\.</b>([^<]*)<span class="file">(\w+)', page)
    assert len(captions) == len([*hostile.glob("report/*.csv"), *hostile.glob("report/*.svg")])
    for caption, section in captions:
        if section != "failures":
            assert FILE_NAME in unescape(caption) and "80 posts" in caption
        if section not in ("failures", "corpus1"):
            assert "masking strict; one split with 32 posts held out for testing" in caption


def test_exports_escape_cells():
    table = Table("t", "50% of\nall", ("a|b", "n"), [("@SUM(A1)", "-1.5"), ("[x](y)\n*z*", "2")])
    assert exports.as_csv(table) == "a|b,n\n'@SUM(A1),-1.5\n[x](y) *z*,2\n"
    assert exports.as_markdown(table).splitlines()[2:] == [
        r"| a\|b | n |",
        "| --- | ---: |",
        "| @SUM(A1) | -1.5 |",
        r"| \[x\](y) \*z\* | 2 |",
    ]
    latex = exports.files_of(table)["tex"]
    assert r"\caption{50\% of all}" in latex and r"{[}x{]}(y) {*}z{*} & 2 \\" in latex and "{tabular}{lr}" in latex


def test_legends_keep_odd_names_and_any_number_of_series():
    names = ["_hidden", "日本語\x00", *(f"model {n} " + "long " * 12 for n in range(10))]
    measure = measure_of(task_of(spec_of().task))
    with style():
        figure = charts.bars([charts.BarPanel("$", ["a"], {name: [charts.Bar(name, 0.5)] for name in names})], measure)
        assert {"_hidden", r"日本語\x00", "$"} <= set(texts_of(render(figure, "svg")))


def test_confusion_figure_shows_shares_of_rows(planted, tmp_path):
    result = mbtibench.run(planted, model="majority")
    result.confusion["IE"] = [[30, 10], [1, 9]]
    draw_run(result, tmp_path)
    texts = texts_of((tmp_path / "confusion.svg").read_bytes())
    start = texts.index("IE (n = 50)")
    assert texts[start + 5 : start + 9] == ["75", "25", "10", "90"] and "majority on synthetic data" in texts


def test_tree_view_agrees_with_scikit_learn(planted):
    x, y = matrix_of(planted), planted.labels[:, 2:3]
    tree = new_model("tree", max_depth=4)
    tree.fit(x, y, Context(2))
    reference = DecisionTreeClassifier(max_depth=4, random_state=0).fit(x.toarray(), y).tree_
    names = list(map(str, range(x.shape[1])))
    nodes = view_tree(tree, 0, names)
    assert [node.gini for node in nodes] == pytest.approx(reference.impurity)
    assert [sum(node.counts) for node in nodes] == reference.n_node_samples.tolist()
    assert [int(node.feature or -2) for node in nodes] == reference.feature.tolist()
    assert tree_facts(nodes)["features_used"] == len(set(reference.feature) - {-2})
    assert tree_facts(view_tree(tree, 0, names, max_depth=1))["nodes"] == 3


def test_strongest_words_point_the_right_way_and_omit_rare_ones():
    texts = [f"{'calm' if n % 2 else 'loud'} day word{n % 7} " + f"person{n} " * 30 for n in range(16)]
    corpus = mbtibench.from_texts(texts, ["INTJ" if n % 2 else "ENTJ" for n in range(16)])
    settings = {"model": {"name": "naive_bayes", "alpha": 1.0}, "protocol": {"group_duplicates": False}}
    run = mbtibench.run(corpus, **settings)
    introverts, extraverts = strongest_words(run.predictor.folds[0][0], 0, run.task)
    assert (introverts[0][0], extraverts[0][0]) == ("calm", "loud")
    assert not any(word.startswith("person") for word, _ in introverts + extraverts)


def test_finding_claims_no_more_than_the_scores(planted):
    def opening(*runs):
        section = finding.section(rank(runs))
        return section.title, " ".join(getattr(block, "text", "") for block in section.blocks)

    with style():
        majority, masked = (mbtibench.run(planted, model=name) for name in ("majority", "logistic"))
        unmasked = mbtibench.run(planted, model="logistic", text={"mask": "none"})
        guesser = mbtibench.run(planted, model="majority")
        guesser.predictions.decisions[guesser.predictions.folds >= 0] = np.arange(96)[:, None] % 2
        assert all("no model clearly beats chance" in opening(run)[0] for run in (majority, guesser))
        assert "not masked" in opening(unmasked)[1]
        title, caveats = opening(unmasked, majority, masked)
    assert title.startswith(f"On synthetic data, logistic leads with {100 * masked.metrics['mean/macro_f1']:.1f} %")
    assert "is synthetic" in caveats and f"scores {100 * unmasked.metrics['mean/macro_f1']:.1f} %" in caveats


def test_only_the_full_corpus_is_comparable():
    counts = [KAGGLE_COUNTS[code] for code in TYPES]
    data = {"name": "mbti_1.csv", "authors": 8675, "unit": "authors", "synthetic": False, "type_counts": counts}
    assert not published.comparability(replace(failure({}, ""), data=data)).startswith("Not comparable")
    for change in ({"synthetic": True}, {"type_counts": counts[::-1]}):
        assert published.comparability(replace(failure({}, ""), data=data | change)).startswith("Not comparable")


def test_report_on_a_mixed_folder(planted, tmp_path):
    """Two corpora, traits that are not MBTI's, several seeds, someone else's predictions, and damaged files."""
    output = tmp_path / "runs"
    others = [("|||".join(posts), "yn"[code[2] == "T"]) for code, posts in rows_of(planted)[:90]]
    data = {"path": write_csv(tmp_path / "big5.csv", [("text", "cagr"), *others]), "trait_columns": ["cagr"]}
    for model in ("tree", "naive_bayes"):
        mbtibench.run(model=model, data=data, protocol="kfold", output_dir=output)
    data = {"path": write_corpus(tmp_path / "posts.csv", planted)}
    seeds = [mbtibench.run(model="logistic", data=data, seed=seed, output_dir=output) for seed in (0, 1)]
    shutil.rmtree(seeds[0].folder / store.MODEL)
    guesses = [(author, "INFP") for author in np.flatnonzero(seeds[0].predictions.folds >= 0)]
    theirs = write_csv(tmp_path / "theirs.csv", [("id", "type"), *guesses])
    store.save(score_file(spec_of(data=data), theirs), output, draw_run)
    for damaged in ("broken/result.json", "studies/tree_study-0/study.json"):
        (output / damaged).parent.mkdir(parents=True)
        (output / damaged).write_text("{")

    text = words_on(write_report(output))
    for expected in ("2 seeds", "theirs", "elsewhere", "cagr", "first fold", "cannot be read", "2 unreadable"):
        assert expected in text
    assert text.count("The corpus: big5.csv") == 2 and str(tmp_path) not in text


def test_report_on_failures_alone_and_on_nothing(tmp_path):
    with pytest.raises(UserError, match="holds no runs"):
        write_report(tmp_path)
    config = {"model": {"name": "tree"}, "task": {"name": "axes"}, "seed": 0}
    store.save(failure(config, "out of memory"), tmp_path)
    assert "No run succeeded" in words_on(write_report(tmp_path))
    assert rows(tmp_path, "failures-runs")[0]["reason"] == "out of memory"


def test_the_newest_version_of_a_study_is_shown(tmp_path):
    for key, subject, written in (("old", "a", 1), ("new", "a", 2), ("other", "b", 0), ("future", "c", 3)):
        records.save(records.StudyRecord("leaderboard", key, subject, [], {}, written), tmp_path / "copied")
    future = tmp_path / "copied" / "studies" / "leaderboard-future" / "study.json"
    future.write_text(json.dumps({"format": records.FORMAT + 1}))
    damaged = []
    assert {record.key for record in records.load_all(tmp_path, damaged.append)} == {"new", "other"}
    assert len(damaged) == 1 and "newer" in damaged[0]
