"""Compiles a report's LaTeX files."""

import re
import shutil
import subprocess

import pytest

from mbtibench.report.latex import PACKAGES


def _has_latex():
    if not (shutil.which("pdflatex") and shutil.which("kpsewhich")):
        return False
    return subprocess.run(["kpsewhich", "booktabs.sty"], capture_output=True).returncode == 0


needs_latex = pytest.mark.skipif(not _has_latex(), reason="needs pdflatex with booktabs (texlive-latex-recommended)")


def compiled(source):
    """Run pdflatex beside a file, and return its log."""
    arguments = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "-no-shell-escape", source.name]
    process = subprocess.run(arguments, cwd=source.parent, capture_output=True, timeout=120)
    log = source.with_suffix(".log").read_text(encoding="latin-1")
    assert process.returncode == 0 and source.with_suffix(".pdf").is_file(), log[-2000:]
    return log


def faults_in(log):
    return re.findall(r"^(?:Overfull|Missing character|.*Float too large).*", log, re.MULTILINE)


def faults_in_latex(folder, scratch):
    """What runs over the page when every exported file is set, in one column and in two."""
    copy = shutil.copytree(folder, scratch / "latex", ignore=shutil.ignore_patterns("*.png", "*.svg"))
    body = [rf"\input{{{path.stem}}}\clearpage" for path in sorted(copy.glob("*-*.tex"))]
    assert body
    faults = []
    for layout in ("onecolumn", "twocolumn"):
        lines = [rf"\documentclass[{layout}]{{article}}", PACKAGES, r"\begin{document}", *body, r"\end{document}"]
        (copy / f"{layout}.tex").write_text("\n".join(lines))
        faults += faults_in(compiled(copy / f"{layout}.tex"))
    return faults
