"""`model=llm` against a real server on loopback. The model is tiny, so nothing is asserted of its scores."""

import os
import socket
import subprocess
import sys
from contextlib import closing
from importlib.util import find_spec

import pytest

import mbtibench
from mbtibench.core.guard import GuardedProcess
from tests.support import wait_until

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


@pytest.fixture
def url(tmp_path):
    for library in ("openai", "fastapi", "uvicorn", "accelerate", "transformers"):
        if not find_spec(library):
            pytest.skip("needs the neural and llm-test extras")
    from huggingface_hub import snapshot_download

    try:
        snapshot_download(MODEL, allow_patterns=["*.json", "merges.txt", "model.safetensors"])
    except OSError:
        pytest.skip(f"{MODEL} is not in the cache, and cannot be downloaded")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    serve = [sys.executable, "-m", "transformers.cli.transformers", "serve", MODEL, "--host", "127.0.0.1"]
    serve += ["--port", str(port), "--device", "cpu", "--dtype", "float32"]
    offline = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HUB_DISABLE_UPDATE_CHECK": "1"}
    log = tmp_path / "server.log"
    with log.open("w") as file, closing(GuardedProcess(serve, offline, stdout=file, stderr=subprocess.STDOUT)) as child:

        def is_listening():
            assert child.process.poll() is None, log.read_text()
            with socket.create_connection(("127.0.0.1", port)):
                return True

        wait_until(is_listening)
        yield f"http://127.0.0.1:{port}/v1"


def test_a_real_server_answers_and_counts_tokens(url, capsys):
    corpus = mbtibench.synthetic(authors=8, posts=1, seed=1)
    model = {"name": "llm", "url": url, "llm": MODEL, "examples": 2, "max_characters": 80, "max_tokens": 24}
    first, second = (mbtibench.run(corpus, model=model) for _ in range(2))
    authors = first.data["test_rows"]
    assert first.metrics["requests"] == authors > first.metrics["refusals"]
    assert first.metrics["tokens/prompt"] > 200 * authors
    assert authors <= first.metrics["tokens/completion"] <= 24 * authors
    assert second.metrics == first.metrics and ": 0 requests" in capsys.readouterr().err
