"""The commands other than running experiments."""

import argparse
import json
import os
import re
import sys
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mbtibench.core.display import printable, say, warn
from mbtibench.core.errors import UserError

if TYPE_CHECKING:
    from mbtibench.runner.runner import Runner
    from mbtibench.spec.schema import Spec

_READING = ("data.encoding", "data.text_column", "data.author_column", "data.id_column", "data.max_posts")
_LABELLED = (*_READING, "data=", "data.labels_path", "data.type_column", "data.trait_columns", "data.comments")
_SPLITTING = ("data.test_path", "data.split", "protocol", "seed")
_OUTSIDE = (*_LABELLED, *_SPLITTING, "data.title", "text.mask", "task", "device", "output_dir")
_OF_FITTING = ("task.decision", "protocol.train_share")
_OF_THE_MODEL = ("features.path=", "model.url=", "model.key_env=")  # what `predict` does not take from the run
SETTINGS_TAKEN: dict[str, tuple[str, ...]] = {  # the starts of the overrides
    "audit": (*_LABELLED, "seed", "device"),
    "export": _OUTSIDE,  # both take the same, so that one list of settings serves them
    "score": _OUTSIDE,
    "predict": (*_READING, *_OF_THE_MODEL, "device=cpu", "device=auto"),
}


def main(arguments: list[str]) -> int:
    """Run the verb that the first argument names."""
    parser = argparse.ArgumentParser("mbtibench")
    commands = parser.add_subparsers(required=True)

    def command(action: Any, *positionals: str, settings: bool = False) -> argparse.ArgumentParser:
        epilog = "KEY=VALUE settings, as for a run, may follow." if settings else None
        sub = commands.add_parser(action.__name__, description=action.__doc__, epilog=epilog)
        sub.set_defaults(action=action, takes_settings=settings)
        for name in positionals:
            sub.add_argument(name.rstrip("?"), nargs="?" if name.endswith("?") else None)
        return sub

    command(report, "dir?")
    command(ui, "dir?").add_argument("--port", type=int, default=5000)
    command(sync, "dir?")
    command(audit, "file", "other?", settings=True)
    command(export, "file", "out", settings=True)
    scoring = command(score, "file", "predictions", settings=True)
    scoring.add_argument("--name", help="default: the file's name")
    scoring.add_argument("--column", help="the column of predicted types, or one per trait with commas between")
    predicting = command(predict, "run_dir", "file?", settings=True)
    predicting.add_argument("--text", help="one author's text; ||| separates posts")
    predicting.add_argument("--json", action="store_true", help="one JSON object per author")
    predicting.add_argument(
        "--trust-code", action="store_true", help="import the classes and call the address it names"
    )
    predicting.add_argument("--training", help="the file that has a language model's examples, if it has moved")
    predicting.add_argument("--output", type=Path, help="write a .csv or .parquet table, with your own ids first")
    repeating = command(rerun, "run_dir", settings=True)
    repeating.add_argument("--trust-code", action="store_true", help="import the classes and call the address it names")
    command(doctor, settings=True).add_argument(
        "--check", action="store_true", help="try every GPU stage afresh, and print a summary for a bug report"
    )

    settings = [a for before, a in zip(["", *arguments], arguments, strict=False) if _is_setting(a, before)]
    options = parser.parse_args([argument for argument in arguments if argument not in settings])
    if settings and not options.takes_settings:
        raise UserError(f"{arguments[0]} takes no settings, only a folder")
    _refuse_unused(arguments[0], settings)
    options.settings = settings
    return options.action(options) or 0


def report(options: argparse.Namespace) -> None:
    """Print the ranked table, and write DIR/report.html with its tables and figures."""
    from mbtibench import studies
    from mbtibench.records import store
    from mbtibench.report.board import rank
    from mbtibench.report.terminal import show_runs
    from mbtibench.tracking.view import MlflowView

    folder = _output_folder(options)
    show_runs(store.load_all(folder, on_damaged=warn))
    print(f"\nReport: {printable(studies.write_report(folder))}")
    MlflowView(folder, rank).update()


def sync(options: argparse.Namespace) -> None:
    """Log every run folder that MLflow lacks."""
    from mbtibench.report.board import rank
    from mbtibench.tracking import view

    print(f"Added to MLflow: {view.sync(_output_folder(options), warn=warn, rank=rank, recheck=True)}")


def ui(options: argparse.Namespace) -> int:
    """Serve the MLflow UI on 127.0.0.1."""
    from mbtibench.core.guard import GuardedProcess
    from mbtibench.report.board import rank
    from mbtibench.tracking import server, view
    from mbtibench.tracking.links import links

    folder = _output_folder(options)
    view.sync(folder, warn=warn, rank=rank)
    users_server = server.users_server(folder)
    for title, link in links(folder, users_server or f"http://127.0.0.1:{options.port}", warn).items():
        print(printable(f"{title}: {link}"), flush=True)
    if users_server:
        return 0
    with closing(GuardedProcess(server.server_command(folder, options.port))) as child:
        print("The server takes a few seconds to start. Ctrl-C stops it.", flush=True)
        try:
            return child.wait()
        except KeyboardInterrupt:  # its usual end
            return 130


def audit(options: argparse.Namespace) -> None:
    """Show class shares, label leakage and duplicates, and the overlap with a second file."""
    from mbtibench.cli.show import show_audit
    from mbtibench.data import sources
    from mbtibench.data.layout import read_corpus
    from mbtibench.spec.schema import DataSettings
    from mbtibench.tools.audit import audit as audit_corpus

    spec, runner = _spec(options), _runner()
    corpus = sources.load(spec.data, runner.executor.workspace.cache)
    other = read_corpus(options.other, DataSettings(), labelled=False) if options.other else None
    show_audit(audit_corpus(corpus, other, runner, seed=spec.seed, device=spec.device))


def export(options: argparse.Namespace) -> None:
    """Write each author's id, fold and masked posts, with a fingerprint, as CSV or JSON Lines."""
    from mbtibench.core.cache import Cache
    from mbtibench.tools.export import export as export_posts

    print(f"Wrote {export_posts(_spec(options), Path(options.out), Cache())} to {printable(options.out)}")


def score(options: argparse.Namespace) -> None:
    """Score predictions made elsewhere, and rank them with the runs in output_dir."""
    from mbtibench.records import store
    from mbtibench.report.board import rank
    from mbtibench.report.terminal import show_runs
    from mbtibench.tools.score import ScoreJob
    from mbtibench.tracking.view import MlflowView

    spec = _spec(options)
    job = ScoreJob(spec, path=Path(options.predictions), name=options.name, column=options.column)
    data = _runner().run_or_raise(job).identity_parts.data
    runs = store.load_all(spec.output_folder, on_damaged=warn)
    show_runs([run for run in runs if run.identity_parts.data.get("content") == data["content"]])
    MlflowView(spec.output_folder, rank).update()


def predict(options: argparse.Namespace) -> None:
    """Predict with a run's model, after the run's own text steps, for a table, a .txt file or a folder of those."""
    from mbtibench.cli.show import measured_score, show_predictions
    from mbtibench.data.layout import from_texts
    from mbtibench.records import store
    from mbtibench.spec.schema import DataSettings
    from mbtibench.tools import predict_files
    from mbtibench.tools.predict import predict as predict_authors

    if options.file and (Path(options.file) / store.RESULT).is_file():
        raise UserError(f"name one run folder, not both {options.run_dir} and {options.file}")
    if (options.file is None) == (options.text is None):
        raise UserError('give either a file or --text "..."')
    if options.text is not None and (reading := [each for each in options.settings if each.startswith(_READING)]):
        raise UserError(f"{reading[0].partition('=')[0]} has no effect on --text; leave it out")
    if options.output:
        predict_files.check_output(options.output)
    given = _as_typed(options.settings)
    server = {name.removeprefix("model."): value for name, value in given.items() if name.startswith("model.")}
    options.settings = [each for each in options.settings if not each.lstrip("+").startswith(_OF_THE_MODEL)]
    run = store.load(Path(options.run_dir))
    if options.file:
        authors = predict_files.read_authors(
            options.file, run, _spec(options).data if options.settings else DataSettings()
        )
    else:
        authors = from_texts([options.text])
    answers = predict_authors(run, authors, options.trust_code, given.get("features.path"), server, options.training)
    if options.output:
        predict_files.write_columns(predict_files.answer_columns(answers, authors), options.output)
        say(f"Wrote {len(answers):,} rows to {options.output}")
    if options.json:
        print("\n".join(map(json.dumps, answers)))
    elif not options.output:
        show_predictions(run, answers)
    print(printable(measured_score(run)), file=sys.stderr if options.json else sys.stdout)


def rerun(options: argparse.Namespace) -> int:
    """Repeat a run from its record, say whether the scores match, and name what has changed. Nothing is saved."""
    from mbtibench.cli.session import supervised_runner
    from mbtibench.core.errors import JobError
    from mbtibench.tools.rerun import rerun as repeat

    try:
        with supervised_runner() as runner:
            outcome = repeat(Path(options.run_dir), runner, _as_typed(options.settings), options.trust_code)
    except JobError as error:
        raise UserError(f"the run failed this time: {error}") from None
    print(printable(outcome))
    return int(not outcome.matches)


def doctor(options: argparse.Namespace) -> int:
    """Show which device and library each stage would use, and why."""
    from mbtibench.cli.show import show_checks, show_doctor
    from mbtibench.tools.doctor import check_stages, describe_setup, examine

    if not options.check:
        show_doctor(examine(_spec(options)))
        return 0
    if options.settings:
        raise UserError(f"{options.settings[0].partition('=')[0]} has no effect on `doctor --check`; leave it out")
    outcomes = show_checks(describe_setup(), check_stages())
    return int("failed" in outcomes)


def _as_typed(settings: list[str]) -> dict[str, str | None]:
    pairs = (setting.lstrip("+").split("=", 1) for setting in settings)
    return {name: None if value == "null" else value for name, value in pairs}


def _refuse_unused(verb: str, settings: list[str]) -> None:
    for setting in settings:
        if not setting.lstrip("+~").startswith(SETTINGS_TAKEN.get(verb, "")) or setting.startswith(_OF_FITTING):
            raise UserError(f"{setting.partition('=')[0]} has no effect on `{verb}`; leave it out")


def _is_setting(argument: str, before: str) -> bool:
    looks_like_one = re.match(r"[+~]*[A-Za-z_][\w./]*=", argument) and before not in (
        "--text",
        "--name",
        "--column",
        "--output",
        "--training",
    )
    return bool(looks_like_one) and not os.path.exists(argument)  # noqa: PTH110 - False for a name too long


def _spec(options: argparse.Namespace) -> "Spec":
    from mbtibench.runner.plan import plan
    from mbtibench.spec import compose
    from mbtibench.spec.overrides import literal, quote

    file = [f"data.path={literal(options.file)}"] if getattr(options, "file", None) else []
    return plan([compose.from_overrides([quote(setting, False) for setting in options.settings] + file)])[0]


def _runner() -> "Runner":
    """The verbs run no code but ours, so they need no worker."""
    from mbtibench.report import draw_run
    from mbtibench.runner.executors import InProcess
    from mbtibench.runner.runner import Runner
    from mbtibench.runner.workspace import Workspace

    return Runner(InProcess(Workspace()), draw_run)


def _output_folder(options: argparse.Namespace) -> Path:
    from mbtibench.records import store

    folder = Path(options.dir or "runs").expanduser()
    if store.run_folders(folder) == [folder]:
        raise UserError(f"{folder} is one run; name the folder that holds it")
    if not store.run_folders(folder):
        raise UserError(f"there are no runs in {folder}; start one with `mbtibench model=linear`")
    return folder
