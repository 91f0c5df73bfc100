"""Nothing of the user's is lost, and nothing private is stored."""

import json
import os
import shutil
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

import mbtibench
from mbtibench import cache, report_folder, store
from mbtibench.core import presets
from mbtibench.core.privacy import storable_reason
from mbtibench.report.page import write_report
from tests.support import rows_of, write_csv

RUNS, SECRET = Path("runs"), "zzsecret"


def holding(folder, text=SECRET):
    return [path for path in folder.rglob("*") if path.is_file() and text.encode() in path.read_bytes()]


def publish(folder, *names):
    draft, warnings = folder / "draft", []
    draft.mkdir(exist_ok=True)
    for name in ("report.html", *names):
        (draft / name).write_text(f"ours {os.urandom(4).hex()}")
    return report_folder.publish(draft, folder, warnings.append), warnings


def listing(folder):
    return {path.name: path.read_text()[:4] for path in folder.glob("report*/*") if path.is_file()}


def test_a_report_replaces_and_removes_only_what_it_wrote(tmp_path):
    (tmp_path / "report/figures").mkdir(parents=True)
    for name in ("report.html", "report/chapter-1.tex", "report/figures/a.png"):
        (tmp_path / name).write_text("mine")
    page, warnings = publish(tmp_path, "kept.tex", "stale.tex", "edited.tex", "edited-stale.tex")
    assert page.name == "report.new.html" and len(warnings) == 1
    for name in ("edited.tex", "edited-stale.tex"):
        (tmp_path / "report" / name).write_text("mine")
    for _ in range(2):
        assert publish(tmp_path, "kept.tex", "edited.tex")[0] == page
    mine = dict.fromkeys(["chapter-1.tex", "edited.tex", "edited-stale.tex"], "mine")
    assert listing(tmp_path) == mine | {"kept.tex": "ours", "edited.new.tex": "ours"}
    assert (tmp_path / "report.html").read_text() == (tmp_path / "report/figures/a.png").read_text() == "mine"


def test_a_report_without_a_manifest_is_known_by_its_page(planted, tmp_path):
    mbtibench.run(planted, model="majority", output_dir=tmp_path)
    page = write_report(tmp_path)
    (tmp_path / report_folder.MANIFEST).unlink()
    (tmp_path / "report/chapter-1.tex").write_text("mine")
    os.utime(edited := tmp_path / "report/board1-ranking.tex", (0, page.stat().st_mtime + 60))
    others = set(tmp_path.glob("report/*")) - set(report_folder.our_files(tmp_path))
    assert others == {tmp_path / "report/chapter-1.tex", edited}


@pytest.mark.usefixtures("no_mlflow")
@pytest.mark.parametrize("part", ["model", "predictions.csv", "confusion.svg", "result.json", "model/arrays.npz"])
@pytest.mark.parametrize("is_cut", [True, False])
def test_a_damaged_run_is_run_again_and_keeps_what_a_user_added(cli, part, is_cut):
    arguments = ("data.path=posts.csv", "model=majority")
    cli(*arguments)
    [folder] = store.run_folders(RUNS)
    (folder / "notes").mkdir()
    (folder / "notes/todo.txt").write_text("mine")
    assert "finished before" in cli(*arguments)
    path = folder / part
    if path.is_dir():
        shutil.rmtree(path / "fold-0-model-0" if is_cut else path)
    elif is_cut:
        path.write_bytes(path.read_bytes()[:-3])
    else:
        path.unlink()
    assert "finished before" not in cli(*arguments)
    assert mbtibench.predict(folder, ["ba be"]) and (folder / "notes/todo.txt").read_text() == "mine"


def test_predictions_that_lost_rows_are_not_ranked(planted, tmp_path):
    path = mbtibench.run(planted, model="majority", output_dir=tmp_path).folder / store.PREDICTIONS
    path.write_text("".join(path.read_text().splitlines(keepends=True)[:-5]))
    with pytest.raises(mbtibench.UserError, match="lost rows"):
        store.load(path.parent)


def test_an_export_that_fails_leaves_no_file(cli, monkeypatch):
    rows = iter(range(50))

    def fill_the_disk(text):
        if next(rows, None) is None:
            raise OSError(28, "No space left on device")
        return text

    monkeypatch.setattr("mbtibench.experiment.outside.spreadsheet_cell", fill_the_disk)
    assert "No space" in cli("export", "posts.csv", "out.csv", status=2)
    assert [path.name for path in Path().iterdir()] == ["posts.csv"]


@pytest.mark.parametrize(
    "rows",
    [
        [("type", "posts"), ("INFP", "hi"), (f'it\'s "{SECRET}" here', "INFP")],
        [("INFP", f"{SECRET} in a file without a header")],
        [("text", f"{SECRET} as a column"), ("hi", "ho")],
    ],
)
def test_an_error_quotes_a_cell_on_screen_alone(cli, rows):
    write_csv(Path("bad.csv"), rows)
    Path(RUNS, "report").mkdir(parents=True)
    Path(RUNS, "report/notes.txt").write_text("for my eyes")
    assert SECRET in cli("-m", "data.path=bad.csv,posts.csv", "model=majority", status=1)
    assert "bad.csv" in cli("report")
    assert not holding(RUNS) and len(holding(RUNS, "for my eyes")) == 1


def test_another_librarys_error_keeps_only_its_own_words():
    def fail(word):
        raise ValueError(f"cannot encode {word} in row {7}")

    for call, expected in ((fail, "ValueError: cannot encode […] in row 7"), (float, "ValueError: […]")):
        with pytest.raises(ValueError) as raised:
            call(f"{SECRET} {SECRET.encode().hex()} {10**9 + len(SECRET) * 111}")
        assert storable_reason(raised.value) == expected


def with_a_secret(planted):
    """One person, who is in the corpus twice, has a word of their own."""
    types, posts = map(list, zip(*rows_of(planted)[:60], strict=True))
    posts[7] = [f"{SECRET} " * 40, *posts[7]]
    return mbtibench.from_texts([*posts, posts[7]], [*types, types[7]])


@pytest.mark.parametrize("model", [*(name for name in presets.options("model") if name != "bert"), "rbf"])
def test_a_word_of_one_person_is_saved_as_a_hash_and_still_counts(planted, tmp_path, model):
    if model in ("cnn", "bilstm") and not find_spec("torch"):
        pytest.skip("needs the neural extra")
    cheap = {"rbf": {"name": "svm", "kernel": "rbf"}, "best_per_axis": {"candidates": ["naive_bayes"]}}
    cheap |= {"cnn": {"epochs": 1}, "bilstm": {"epochs": 1}}
    corpus, split = with_a_secret(planted), tmp_path / "split.csv"
    write_csv(split, [("id", "fold"), *((n, "test" if 40 <= n < 60 else "train") for n in range(61))])
    result = mbtibench.run(
        corpus,
        model={"name": model} | cheap.get(model, {}),
        features={"embeddings": False} if model == "fusion" else {},
        protocol={"split_file": split},
        output_dir=tmp_path,
    )
    assert not holding(tmp_path)
    texts = [f"{SECRET} {SECRET} ba", "ba"]
    assert mbtibench.predict(result.folder, texts) == mbtibench.predict(result, texts)


def test_a_drawn_tree_names_no_rare_word(tmp_path):
    texts = [f"{'loud' if n % 2 else 'calm'} day " + "so " * n + f"{SECRET} " * (n == 4) for n in range(30)]
    corpus = mbtibench.from_texts(texts, ["ESTJ" if n % 2 or n == 4 else "INFP" for n in range(30)])
    mbtibench.run(corpus, model="tree", features="counts", protocol="loo", output_dir=tmp_path)
    write_report(tmp_path)
    assert "a rare word" in (tmp_path / "report/board1-tree-axes.svg").read_text() and not holding(tmp_path)


def test_among_single_posts_a_word_under_one_label_may_be_one_persons(tmp_path):
    rows = [(code, f"shared words {n} {SECRET * (code == 'INFP')}") for code in ("INFP", "ESTJ") for n in range(20)]
    path = write_csv(tmp_path / "a.csv", [("type", "text"), *rows])
    folder = mbtibench.run(data={"path": path}, model="logistic", output_dir=tmp_path / "runs").folder
    assert not holding(folder) and holding(folder, "shared")


def test_a_users_own_result_file_hides_no_run(planted, tmp_path):
    (tmp_path / "result.json").write_text("{}")
    folder = mbtibench.run(planted, model="majority", output_dir=tmp_path).folder
    assert store.run_folders(tmp_path) == store.run_folders(folder) == [folder]


def test_a_linear_svm_keeps_no_authors_row(planted, tmp_path):
    folder = mbtibench.run(planted, model="svm", output_dir=tmp_path).folder
    names = {name for path in folder.glob("model/*-model-*/arrays.npz") for name in np.load(path)}
    assert names == {"weights_", "bias_", "factor_"}
    assert json.loads((folder / "model/model.json").read_text())["mask_version"] == 2


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")
def test_the_cache_is_private_inside_a_folder_that_is_not(tmp_path, monkeypatch):
    monkeypatch.setenv("MBTIBENCH_CACHE", str(tmp_path))
    (tmp_path / "earlier").mkdir()
    for folder in (tmp_path, tmp_path / "earlier"):
        folder.chmod(0o755)
    for kind in ("earlier", "new"):
        cache.stored(kind, "key", lambda: {"a": np.arange(3)})
    assert [(tmp_path / name).stat().st_mode & 0o777 for name in (".", "earlier", "new")] == [0o755, 0o700, 0o700]
