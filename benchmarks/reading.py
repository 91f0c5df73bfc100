"""Synthetic files in PANDORA's layout: reading beside pandas, a whole logistic run, and a second one."""

import time
from functools import partial

from benchmarks import pandora_files, table
from benchmarks.harness import Finished, Setup, Timing, command, measure, python, timed
from mbtibench.core.files import SETTLE_SECONDS
from mbtibench.records import store

MAX_POSTS = 100
QUICK_BYTES = 200_000_000


def run(setup: Setup) -> None:
    table.header()
    folder, size = setup.new_folder(), QUICK_BYTES if setup.quick else pandora_files.FULL_BYTES
    pandora_files.write(folder, size, setup.seed)
    time.sleep(SETTLE_SECONDS)  # or the reader would wait to be sure that the file is finished
    label = f"{size / 1e9:.2f} GB, synthetic"

    sides = [partial(python, "-m", "benchmarks.read_once", side, folder, MAX_POSTS) for side in ("ours", "pandas")]
    ours, theirs = measure(*sides, turns=1 if setup.quick else 3)
    for side in (ours, theirs):  # without the time that the digest took
        side.seconds = [float(finished.output.split()[-2]) for finished in side.values]
    check = table.agree(ours.value.output.split()[-1] == theirs.value.output.split()[-1], "same comments")
    table.versus(f"first {MAX_POSTS} comments", label, ours, "pandas, group-by", theirs, check)

    def logistic(seed: int) -> Finished:
        settings = f"data.path={folder}", f"data.max_posts={MAX_POSTS}", f"output_dir={folder / str(seed)}"
        return command("data=pandora", "model=logistic", f"seed={seed}", *settings)

    # One measurement, so that the second run finds the first one's cache.
    [both] = measure(lambda: [timed(logistic, seed) for seed in (0, 1)], turns=1)
    for seed, (work, (seconds, finished)) in enumerate(zip(("logistic run", "second run"), both.value, strict=True)):
        [record] = store.load_all(folder / str(seed))
        loading = f"loading takes {record.seconds['load']:.1f} s"
        table.alone(work, label, Timing([seconds], finished.megabytes), loading)
    (folder / "all_comments_since_2015.csv").unlink()  # later sections need the room
