"""What a reader takes away: the finding, the main table, the methods and the exported files."""

import re
from dataclasses import replace

import pytest

import mbtibench
from mbtibench.records import store
from mbtibench.report import exports, latex
from mbtibench.report.blocks import Score, Table
from mbtibench.report.board import names, rank
from mbtibench.report.canvas import style
from mbtibench.report.colours import colour_of
from mbtibench.report.methods import methods
from mbtibench.report.sections import finding
from mbtibench.spec.groups import options
from mbtibench.studies import write_report
from tests.report.compiling import compiled, faults_in, faults_in_latex, needs_latex
from tests.report.reading import rows

DATA = {"authors": 200, "posts": 6, "signal": 0.4}


@pytest.fixture(scope="module")
def folder(scored_file, tmp_path_factory):
    output = tmp_path_factory.mktemp("paper")
    for model in ("linear", "logistic", "majority"):
        mbtibench.run(data=DATA, model=model, protocol="kfold", output_dir=output)
    mbtibench.run(data=scored_file, task="scores", model="linear", output_dir=output)
    write_report(output)
    return output


def synthetic_board(folder):
    return next(board for board in rank(store.load_all(folder)) if board.run.data["synthetic"])


def test_finding_names_entries_as_the_table_does_with_margin_and_cost(planted):
    runs = [mbtibench.run(planted, model={"name": "logistic", "C": penalty}) for penalty in (1, 2)]
    for run, seconds in zip(runs, (12.0, 600.0), strict=True):
        run.seconds["cold_total"] = seconds
    [board] = rank(runs)
    assert list(names(board).values()) == ["logistic C=1", "logistic C=2"]
    with style():
        section = finding.section([board])
    margin = 100 * (runs[0].headline - runs[0].metrics["chance/mean/macro_f1"])
    assert (
        "logistic C=1 shares the lead" in section.title and f"{margin:.1f} points better than chance" in section.title
    )
    assert "cannot tell logistic C=1 from logistic C=2" in section.blocks[0]
    assert "logistic C=1 took 12.0 s on the CPU; logistic C=2 took 10 min" in section.blocks[0]


def test_a_model_has_one_colour_in_every_figure(folder):
    built_in = options("model")
    assert len({colour_of(name) for name in built_in}) == len(built_in)
    drawn = {path.stem: path.read_text(encoding="utf-8") for path in folder.glob("report/*.svg")}
    for name in ("finding-score-time", "board1-methods", "board1-predicted-scores", "board1-words"):
        assert colour_of("linear") in drawn[name] and colour_of("logistic") not in drawn[name]
    for name in ("board2-score-time", "board2-methods"):
        assert all(colour_of(model) in drawn[name] for model in ("linear", "logistic"))


def test_main_table_marks_the_best_and_its_ties_and_keeps_the_baselines(folder):
    best, second, majority = synthetic_board(folder).entries
    assert (second.rank, majority.rank) == (1, 3)
    shown = rows(folder, "paper-main-2")
    assert [(row["model"], row["mean mark"]) for row in shown] == [
        (best.label, "best"),
        (second.label, "tied"),
        ("majority", ""),
        ("majority baseline", ""),
        ("chance", ""),
    ]
    ends = [100 * end for end in best.intervals["mean/macro_f1"]]
    assert [float(shown[0][column]) for column in ("mean low", "mean high")] == pytest.approx(ends, abs=0.05)
    source = (folder / "report/paper-main-2.tex").read_text(encoding="utf-8")
    assert rf"{best.label} & \textbf{{{100 * best.headline:.1f}}}" in source
    assert rf"{second.label} & {100 * second.headline:.1f}\rlap{{\ensuremath{{^\dagger}}}}" in source


def test_no_csv_cell_holds_a_score_with_its_interval(folder):
    paths = list(folder.glob("report/*.csv"))
    assert paths and not [path.name for path in paths if re.search(r"\d\*? \[|†", path.read_text(encoding="utf-8"))]
    table = Table("t", "", ("run", "gain [95%]"), [("a", Score("-1.5", ("-2.0", "0.5"))), ("chance", "0.0")])
    assert exports.as_csv(table) == "run,gain,gain low,gain high\na,-1.5,-2.0,0.5\nchance,0.0,,\n"


def test_methods_follow_the_records(planted, folder):
    usual = methods(synthetic_board(folder))
    for fact in ("synthetic data (200 authors)", "5-fold", "masking strict", "For every model, decision thresholds"):
        assert fact in usual
    assert "overstate" not in usual and "chosen on validation" not in usual

    settings = {"text": {"mask": "none"}, "protocol": {"validate": True}}
    runs = [mbtibench.run(planted, model={"name": "logistic", "C": penalty}, **settings) for penalty in (1, 2)]
    runs.append(mbtibench.run(planted, model="linear", task={"decision": "plain"}, **settings))
    runs.append(replace(mbtibench.run(planted, model="majority", **settings), devices={}))
    other = methods(rank(runs)[0])
    facts = ["type names were left in", "overstate", "96 authors held out", "For linear, the model's own answers"]
    for fact in (*facts, "logistic C=1 were chosen on validation", "majority were made elsewhere"):
        assert fact in other
    assert "C=2" not in other


@needs_latex
def test_the_paper_compiles_and_its_main_tables_fit_a_column_unshrunk(folder, tmp_path):
    assert faults_in_latex(folder / "report", tmp_path) == []
    for path in tmp_path.glob("latex/paper-main*.tex"):
        source = path.read_text(encoding="utf-8")
        assert r"\begin{table}" in source
        path.write_text(re.sub(r"\\resizebox.*", lambda _: r"\mbox{%", source), encoding="utf-8")
    log = compiled(tmp_path / "latex/paper.tex")
    assert faults_in(log) == [] and all(name in log for name in ("corpora-scores", "paper-main-2", "paper-methods"))


@needs_latex
def test_awkward_tables_fit_and_the_check_sees_one_that_does_not(tmp_path):
    awkward = [
        "日本語のテキスト" * 4,
        "Привет, ą ð 🙂 e\u0301",
        "x" * 300,
        "word " * 400,
        '"q" ~^_#&%$\\{}<>|',
        "[a]",
        "",
    ]
    columns = ["model", *(f"{'W' * 30}{number}" for number in range(25))]
    table = Table("t", " ".join(awkward[:3]), columns, [[name, *["-0.123"] * 25] for name in awkward])
    (tmp_path / "files").mkdir()
    for name, fits_one_column in (("a-wide", False), ("a-narrow", True)):
        own = replace(table, fits_one_column=True, columns=columns[:3], rows=[row[:3] for row in table.rows[:3]])
        (tmp_path / f"files/{name}.tex").write_text(latex.as_table(own if fits_one_column else table), encoding="utf-8")
    assert faults_in_latex(tmp_path / "files", tmp_path / "good") == []
    (tmp_path / "files/a-plain.tex").write_text(rf"\begin{{tabular}}{{l}}{'wide ' * 60}\end{{tabular}}")
    assert any("Overfull" in fault for fault in faults_in_latex(tmp_path / "files", tmp_path / "bad"))


def test_a_split_table_loses_no_cell():
    cells = [[f"row{row}", *(f"{row}.{column:03}" for column in range(30))] for row in range(80)]
    source = latex.as_table(Table("t", "Caption.", ["model", *map(str, range(30))], cells))
    lines = [line.removesuffix(r" \\").split(" & ") for line in source.splitlines() if line.startswith("row")]
    assert sorted((name, cell) for name, *own in lines for cell in own) == sorted(
        (name, cell) for name, *own in cells for cell in own
    )
    assert source.count(r"\caption") == 9 and "Part 9 of 9" in source
