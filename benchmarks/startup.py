"""Commands that should answer at once, as whole processes."""

from functools import partial

from benchmarks import table
from benchmarks.harness import Setup, command, measure
from benchmarks.sweep import SWEEP
from mbtibench.features.hub import has_neural
from mbtibench.records import store

MISTAKES = {  # each with a word of its message
    "model=tre": "choose from",
    "model.depth=3": "not a setting",
    "text.mask=all": "not valid",
    "model.max_depth=0": "not valid",
}


def run(setup: Setup) -> None:
    table.header()
    sides = [partial(command, "--help"), *(partial(command, mistake, status=2) for mistake in MISTAKES)]
    timings = measure(*sides, turns=3 if setup.quick else 9, warm_up=True)
    for (argument, word), timing in zip(({"--help": "KEY=VALUE"} | MISTAKES).items(), timings, strict=True):
        check = table.agree(word in timing.value.output, "right message")
        table.alone(f"`{argument}`", "", timing, check)

    (path, size), folder = setup.file(286 if setup.quick else 3045), setup.new_folder()
    sweep = partial(command, *SWEEP, f"data.path={path}", f"output_dir={folder}")
    measure(sweep, turns=1)
    [repeat] = measure(sweep)
    check = table.agree(repeat.value.output.count("finished before") == 12, "all 12 skipped")
    table.alone("repeating a finished sweep", size, repeat, check)

    job = f"data.path={path}", f"output_dir={folder}"
    command(*job, "model=fusion")
    if has_neural() and not setup.quick:  # what a network has learnt has no bearing on the time to load it
        command("-m", f"data.path={setup.file(40)[0]}", f"output_dir={folder}", "model=cnn,bert", "model.epochs=1")
    for each in store.load_all(folder):
        if each.task_name == "axes" and each.model_name in ("logistic", "forest", "xgboost", "fusion", "cnn", "bert"):
            [timing] = measure(partial(command, "predict", each.folder, "--text", "a quiet night in with a book"))
            check = table.agree("Measured on held-out authors" in timing.value.output, "answers")
            table.alone(f"`predict` of one text, {each.model_name}", "1", timing, check)
