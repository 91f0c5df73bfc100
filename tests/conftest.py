import os
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings

# Set before anything imports the package, and inherited by the processes that tests start.
_CACHE = tempfile.TemporaryDirectory(prefix="mbtibench-cache-")
os.environ["MBTIBENCH_CACHE"] = _CACHE.name
os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
os.environ.pop("MLFLOW_TRACKING_URI", None)
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

ROOT = Path(__file__).parents[1]


def pytest_collection_modifyitems(items):
    from mbtibench.backend.devices import gpu_names

    for item in items:
        if "gpu" in item.keywords and not gpu_names():
            item.add_marker(pytest.mark.skip(reason="no CUDA GPU"))


@pytest.fixture(scope="session")
def planted():
    """Synthetic, with a signal that any working model finds."""
    import mbtibench

    return mbtibench.synthetic(authors=240, posts=6, signal=0.8, seed=1)


@pytest.fixture(scope="session")
def real_data():
    folder = Path(os.environ.get("MBTIBENCH_DATA", ROOT.parent / "shared" / "data"))
    if not (folder / "kaggle_1586.csv").exists():
        pytest.skip("the real corpora are absent; set MBTIBENCH_DATA to their folder")
    return folder


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys, planted):
    """Calls the command line in this process, in a folder that holds posts.csv."""
    from mbtibench.cli import main
    from mbtibench.spec.groups import CONFIG_DIR
    from tests.support import write_corpus

    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv(CONFIG_DIR, "")  # so that it is restored
    write_corpus(tmp_path / "posts.csv", planted)

    def call(*arguments, status=0):
        capsys.readouterr()
        returned = main([str(argument) for argument in arguments])
        output = "".join(capsys.readouterr())
        assert returned == status, output
        return output

    return call


@pytest.fixture
def quick_cli(monkeypatch):
    """Without MLflow or a worker, each of which takes a second or two to start."""
    from mbtibench.runner.executors import InProcess

    class Here(InProcess):
        def close(self):
            pass

    monkeypatch.setattr("mbtibench.cli.session.Worker", Here)
    for method in ("load_ahead", "update"):
        monkeypatch.setattr(f"mbtibench.tracking.view.MlflowView.{method}", lambda *_, **__: None)
