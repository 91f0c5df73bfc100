"""The command line. Heavy imports happen inside the verbs."""

import argparse
import atexit
import gc
import os
import signal
import sys
from pathlib import Path

from mbtibench.core.display import printable
from mbtibench.core.errors import UserError
from mbtibench.spec.groups import CONFIG_DIR, GROUPS, options

VERBS = ("report", "ui", "sync", "audit", "export", "score", "predict", "rerun", "doctor")
HELP = """\
mbtibench: which model predicts personality type from text, how well really, and at what cost?

  mbtibench [KEY=VALUE ...]            one run, such as: data.path=mbti_1.csv model=xgboost
  mbtibench -m [KEY=A,B ...]           a sweep, such as: -m model=tree,forest task=axes,types
  mbtibench report [DIR]               the ranked table, and DIR/report.html
  mbtibench ui [DIR]                   the MLflow UI, on 127.0.0.1
  mbtibench sync [DIR]                 rebuild MLflow from the run folders
  mbtibench audit FILE [OTHER]         class shares, label leakage, duplicates, overlap
  mbtibench export FILE OUT.csv        ids, folds and masked posts, to predict elsewhere
  mbtibench score FILE PREDICTIONS     put predictions made elsewhere on the board
  mbtibench predict RUN_DIR FILE       or a folder, or --text "..."; --output answers.csv writes a table
  mbtibench rerun RUN_DIR              repeat a run, and say whether its scores match
  mbtibench doctor                     which device and library each stage would use, and why
  mbtibench doctor --check             try every GPU stage, and print a summary for a bug report

  data.path=FILE                       any corpus, or your copy of the one that data names
  data.labels_path=FILE                labels for a file of posts, or for a folder with a .txt per author
{groups}
  text.mask                            strict, published, none
  device                               auto, cpu, cuda
  limits.seconds  limits.memory_gb     for each job; one that passes them fails, and the sweep goes on
  seed=0  output_dir=runs  force=true  refit=true

  --cfg job                            print every setting of a run, and stop
  --config-dir DIR                     add your own config folder"""


def main(arguments: list[str] | None = None) -> int:
    """Run a command and return its exit status. Without arguments, it takes this process's own."""
    interruption = Interruption()
    if arguments is None:
        arguments = sys.argv[1:]
        interruption.listen()
        # Importing scikit-learn and MLflow makes millions of objects, which the collector would scan again and again.
        gc.set_threshold(50_000, 10, 2)
        atexit.register(gc.freeze)
    try:
        return _dispatch(arguments)
    except BaseException as error:
        if interruption.happened or isinstance(error, KeyboardInterrupt):
            print("\nmbtibench: stopped. Finished runs are kept; repeat the command to go on.", file=sys.stderr)
            return 130
        if isinstance(error, BrokenPipeError):
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python's last flush fails again
            return 1
        if isinstance(error, UserError | OSError | MemoryError):
            print(f"mbtibench: {printable(error) or 'out of memory'}", file=sys.stderr)
            return 2
        raise
    finally:
        interruption.stop_listening()


def _dispatch(arguments: list[str]) -> int:
    shared = argparse.ArgumentParser("mbtibench", add_help=False, allow_abbrev=False)
    shared.add_argument("-cd", "--config-dir")
    given, arguments = shared.parse_known_args(arguments)
    if given.config_dir:
        os.environ[CONFIG_DIR] = str(Path(given.config_dir).expanduser().absolute())
    if arguments and arguments[0] in VERBS:
        from mbtibench.cli import verbs

        return verbs.main(arguments)
    if {"-h", "--help"} & set(arguments) or arguments == ["help"]:
        groups = (f"  {group:<37}{', '.join(options(group))}" for group in GROUPS)
        print(HELP.format(groups="\n".join(groups)))
        return 0
    if arguments == ["--version"]:
        from importlib.metadata import version

        print(version("mbtibench"))
        return 0
    if arguments and "=" not in arguments[0] and not arguments[0].startswith(("-", "~")):
        raise UserError(f"{arguments[0]!r} is neither KEY=VALUE nor a command; the commands are {', '.join(VERBS)}")
    from mbtibench.cli import sweep

    return sweep.main(arguments)


class Interruption:
    """Remembers a Ctrl-C, since a library may turn it into another error, as when it comes during an import."""

    happened = False

    def listen(self) -> None:
        if signal.getsignal(signal.SIGINT) is signal.default_int_handler:  # a background job ignores the signal
            signal.signal(signal.SIGINT, self._interrupt)

    def stop_listening(self) -> None:
        """The process is about to end, and Python's clearing up must not be interrupted."""
        if signal.getsignal(signal.SIGINT) == self._interrupt:
            signal.signal(signal.SIGINT, signal.SIG_DFL)

    def _interrupt(self, *_: object) -> None:
        self.happened = True
        sys.unraisablehook = lambda _: None  # in a destructor, it would be printed with a traceback
        raise KeyboardInterrupt
