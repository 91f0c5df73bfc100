"""Start-up, and the same job through each interface at each size."""

from functools import partial

from benchmarks.harness import Setup, measure, process, report

CLI = ("-m", "mbtibench")
API = "import mbtibench, sys; mbtibench.run(mbtibench.load(sys.argv[1]), model='logistic')"


def startup(setup: Setup) -> None:
    sides = [
        partial(process, "-c", "import hydra"),
        partial(process, *CLI, "--help"),
        partial(process, *CLI, "model=tre", status=2),
        partial(process, *CLI, "model.max_depth=0", status=2),
    ]
    hydra, *ours = measure(*sides, repeats=5)
    for work, timing in zip(("`--help`", "an unknown model", "a bad value"), ours, strict=True):
        report(f"{work}; `import hydra`", "", timing, hydra, 0.5)


def sizes(setup: Setup) -> None:
    for authors in (40, 3045) if setup.quick else (40, 3045, 8675, 87_000):
        path, size = setup.file(authors)
        job = (f"data.path={path}", f"output_dir={setup.scratch}/sizes-{authors}")
        commands = {
            "logistic, Python API": ("-c", API, path),
            "logistic, command line, new MLflow store": (*CLI, *job, "model=logistic"),
            "linear, naive Bayes and XGBoost, sweep": (*CLI, "-m", *job, "model=linear,naive_bayes,xgboost"),
        }
        if authors <= 8675:
            commands["audit"] = (*CLI, "audit", path)
        for work, arguments in commands.items():
            report(work, size, *measure(partial(process, *arguments), repeats=1))
