"""Times every feature, beside its peer where it has one, and prints Markdown tables."""

import argparse
import importlib
import secrets
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

from benchmarks import SECTIONS, table
from benchmarks.harness import ROOT, Setup
from mbtibench.backend.devices import gpu_names
from mbtibench.runner.provenance import hardware


def main() -> int:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"any of {', '.join(SECTIONS)}; default: all")
    parser.add_argument("--quick", action="store_true", help="small sizes and few repeats, in a few minutes")
    parser.add_argument("--data", type=Path, default=ROOT.parent / "shared/data", help="the folder of the real corpora")
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6), help="of synthetic data; default: fresh")
    options = parser.parse_args()
    if unknown := set(options.sections) - set(SECTIONS):
        parser.error(f"no such section: {', '.join(unknown)}; choose from {', '.join(SECTIONS)}")
    if {"gpu", "gpu_sweep"} & set(options.sections) and not gpu_names():
        parser.error("no CUDA GPU was found")

    print(f"{hardware()}, Python {sys.version.split()[0]}, --seed {options.seed}")
    with tempfile.TemporaryDirectory() as scratch:
        setup = Setup(options.data.absolute(), Path(scratch), options.quick, options.seed)
        for name in options.sections or SECTIONS:
            print(f"\n## {name}\n", flush=True)
            if missing := [library for library in SECTIONS[name] if not find_spec(library)]:
                print(f"Skipped for want of {', '.join(missing)}.")
            else:
                importlib.import_module(f"benchmarks.{name}").run(setup)
    if table.disagreements:
        print(f"\nResults disagree in {len(table.disagreements)} rows, marked FAILED.")
    return int(bool(table.disagreements))


sys.exit(main())
