"""Six fast models on two tasks, as whole processes, beside the plain script on the same splits."""

import json
from collections import defaultdict

import numpy as np

from benchmarks.harness import Setup, Timing, agree, measure, process, report
from mbtibench import store
from mbtibench.core import presets

SWEEP = ("-m", "mbtibench", "-m", "model=majority,tree,forest,xgboost,linear,logistic", "task=axes,types")


def run(setup: Setup) -> None:
    path, size = setup.file(3045)
    defaults = presets.compose(model="xgboost")["model"]
    our_boosting = {"max_bin": defaults["bins"], "colsample_bytree": defaults["feature_share"]}
    timings, scores = defaultdict(Timing), defaultdict(list)

    def timed(name, *arguments):
        [timing] = measure(lambda: process(*arguments), repeats=1)
        timings[name].seconds += timing.seconds
        timings[name].megabytes = max(timings[name].megabytes, timing.megabytes)
        return timing.value.output

    for seed in range(1 if setup.quick else 3):
        folder, split = setup.scratch / f"sweep-{seed}", setup.scratch / "split.npy"
        timed("ours", *SWEEP, f"data.path={path}", "text.mask=published", f"seed={seed}", f"output_dir={folder}")
        runs = store.load_all(folder)
        np.save(split, runs[0].predictions.folds >= 0)
        scores["ours"].append({f"{run.model_name} {run.task_name}": run.metrics["mean/macro_f1"] for run in runs})
        for name, boosting in (("library defaults", {}), ("our settings", our_boosting)):
            output = timed(name, "-m", "benchmarks.plain_script", path, split, seed, json.dumps(boosting))
            scores[name].append(json.loads(output.splitlines()[-1]))

    means = {side: {job: 100 * np.mean([s[job] for s in seeds]) for job in seeds[0]} for side, seeds in scores.items()}
    for name, target in (("library defaults", 5), ("our settings", 1)):
        worst = min(means["ours"][job] - means[name][job] for job in means["ours"])
        check = agree(worst >= -1, f"worst macro-F1 difference {worst:+.1f}")
        report(f"sweep; script with XGBoost at {name}", size, timings["ours"], timings[name], target, check)

    again = (*SWEEP, f"data.path={path}", f"output_dir={setup.scratch / 'sweep-strict'}")
    report("the same sweep under `strict`", size, *measure(lambda: process(*again), repeats=1))
    [repeat] = measure(lambda: process(*again))
    report(
        "repeating it", size, repeat, None, 2, agree(repeat.value.output.count("finished before") == 12, "all skipped")
    )
    for model in ("linear", "xgboost"):
        [folder] = (setup.scratch / "sweep-strict").glob(f"{model}-axes-*")
        [timing] = measure(
            lambda folder=folder: process("-m", "mbtibench", "predict", folder, "--text", "a quiet night in")
        )
        report(f"`predict` of one text, {model}", "1", timing, None, 2)
    for job in means["ours"]:
        print(f"  macro-F1, {job}: " + ", ".join(f"{side} {values[job]:.1f}" for side, values in means.items()))
