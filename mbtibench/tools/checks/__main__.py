"""Runs one check: LIBRARY CHECK FILE. The verdict goes to the file, and a failure's traceback to the terminal."""

import os
import sys
from pathlib import Path

from mbtibench.spec.groups import CONFIG_DIR
from mbtibench.tools.checks.judge import judge

if __name__ == "__main__":
    library, check, answer = sys.argv[1:]
    os.environ.pop(CONFIG_DIR, None)  # a verdict must not depend on the user's files
    judge(library, check or None).write(Path(answer))
    os._exit(0)  # a GPU library can hang while Python shuts down
