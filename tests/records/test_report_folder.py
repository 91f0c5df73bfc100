"""A report replaces only its own files."""

import os

import mbtibench
from mbtibench.records import report_folder
from mbtibench.studies import write_report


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
    for newer in (tmp_path / report_folder.MANIFEST, *tmp_path.glob("report/paper*")):
        newer.unlink()
    (tmp_path / "report/chapter-1.tex").write_text("mine")
    os.utime(edited := tmp_path / "report/board1-ranking.tex", (0, page.stat().st_mtime + 60))
    others = set(tmp_path.glob("report/*")) - set(report_folder.our_files(tmp_path))
    assert others == {tmp_path / "report/chapter-1.tex", edited}
