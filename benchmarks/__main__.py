"""Runs the benchmarks, and prints one Markdown table."""

import argparse
import pkgutil
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.harness import ROOT, Setup, print_header
from mbtibench.experiment.provenance import hardware

SECTIONS = {
    "text": "text:run",
    "sweep": "sweep:run",
    "nested": "nested:run",
    "fusion": "fusion:run",
    "growth": "fusion:growth",
    "intervals": "intervals:run",
    "startup": "interfaces:startup",
    "sizes": "interfaces:sizes",
}
OWN_TABLES = {"studies": "kaggle_1586.csv", "neural": "kaggle_3045.csv"}

parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
parser.add_argument("sections", nargs="*", help=f"any of {', '.join([*SECTIONS, *OWN_TABLES])}; default: all")
parser.add_argument("--quick", action="store_true", help="fewer sizes and repeats")
parser.add_argument("--data", type=Path, default=ROOT.parent / "shared/data", help="the folder of the real corpora")
options = parser.parse_args()
chosen = options.sections or [*SECTIONS, *OWN_TABLES]
if unknown := set(chosen) - {*SECTIONS, *OWN_TABLES}:
    parser.error(f"no such section: {', '.join(unknown)}")

print(hardware())
print_header()
with tempfile.TemporaryDirectory() as scratch:
    for name in chosen:
        if name in SECTIONS:
            pkgutil.resolve_name(f"benchmarks.{SECTIONS[name]}")(Setup(options.data, Path(scratch), options.quick))
        else:
            file = options.data / OWN_TABLES[name]
            flags = ["--quick"] * options.quick + ["--data", str(file)] * file.exists()
            subprocess.run([sys.executable, "-m", f"benchmarks.{name}", *flags], cwd=ROOT, check=True)
