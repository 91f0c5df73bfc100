"""Authors per second of each network, beside a plain padded loop and sentence-transformers.

    python -m benchmarks.neural [--quick] [--device cuda] [--data FILE]

Ours and its peers take turns, one pass over the same authors each. The first passes warm up and are not counted.
"""

import argparse
import importlib.util
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch

import mbtibench
from benchmarks.neural_peers import PlainLoop, PlainNetwork
from mbtibench.backend.devices import HOST, Placement, gpu_names, require
from mbtibench.backend.meters import wait_for_gpu
from mbtibench.core import presets
from mbtibench.core.arrays import as_arrow, select_ranges
from mbtibench.core.corpus import Corpus
from mbtibench.core.tokens import Tokens
from mbtibench.features import encoder as encoding
from mbtibench.features.hub import encoder_folder
from mbtibench.models.base import Context
from mbtibench.models.neural.scoring import full_precision, score
from mbtibench.models.neural.training import Learner, train
from mbtibench.pipeline.recipe import Recipe
from mbtibench.text.settings import TextSettings
from mbtibench.text.tokenize import tokenize

OURS = "ours"
AUTHORS = {  # in one pass
    "cpu": {"cnn": 512, "bilstm": 128, "bert": 4, "embedding": 24},
    "cuda": {"cnn": 3000, "bilstm": 1600, "bert": 320, "embedding": 400},
}
Rates = dict[str, np.ndarray]  # authors per second in each pass, by contender


@dataclass(frozen=True)
class Setup:
    corpus: Corpus
    encoder: str
    device: Any
    quick: bool

    @property
    def warm_up(self) -> int:
        return 2 if self.device == "cuda" else 1  # a CUDA graph is recorded when its shape comes a second time

    @property
    def passes(self) -> int:
        return self.warm_up + (1 if self.quick else 3)

    @property
    def bf16(self) -> bool:
        return encoding.fast_precision(self.device) == "bf16"

    def sample(self, work: str) -> tuple[Tokens, np.ndarray]:
        count = AUTHORS[self.device][work] // (2 if self.quick else 1)
        rows = np.random.default_rng(0).permutation(len(self.corpus))[:count]
        posts, offsets = select_ranges(self.corpus.post_offsets, rows)
        part = Corpus(self.corpus.posts.take(as_arrow(posts)), offsets, self.corpus.labels[rows])
        return tokenize(part, TextSettings(**presets.compose()["text"]), cached=False), part.labels


def timed(work: Callable[[], Any]) -> float:
    wait_for_gpu()
    started = time.perf_counter()
    work()
    wait_for_gpu()
    return time.perf_counter() - started


def training_rates(name: str, setup: Setup, with_peers: bool = True) -> Rates:
    settings = {"name": name, "epochs": setup.passes, "posts_per_step": None}  # every contender reads every post
    if name == "bert":
        settings |= {"mode": "finetune", "encoder": setup.encoder, "batch_size": 4 if setup.device == "cpu" else 16}
    config = presets.compose(model=settings)
    recipe = Recipe(config["features"], config["model"])
    tokens, y = setup.sample(name)
    x = recipe.new_features().fit_transform(tokens, np.arange(len(y)), HOST)
    model: Any = recipe.new_model()
    model.device = setup.device
    placement = Placement(setup.device, "torch")
    model.module = model.create(x, 2 * y.shape[1], Context(2, placement=placement))
    source = model.source(x)

    peers: dict[str, PlainLoop] = {}
    if with_peers:
        posts = encoding.subwords(tokens, model.tokenizer, model.module.encoder.config) if name == "bert" else x
        for packed in (False, True) if name == "bilstm" else (False,):
            for bf16 in (False, True) if setup.bf16 else (False,):
                label = f"{'packed' if packed else 'padded'} loop, {'our precision' if bf16 else 'fp32'}"
                peers[label] = PlainLoop(PlainNetwork(model.module, packed), posts, y, setup.device, bf16)
        check_scores(model.module.to(setup.device), model.source(x[np.arange(2)]), peers[label], setup.device)

    seconds: dict[str, list[float]] = {label: [] for label in (OURS, *peers)}
    started = 0.0

    def after_our_epoch(*_: Any) -> None:  # Lightning's own loop is what is timed, so the peers run from inside it
        nonlocal started
        seconds[OURS].append(time.perf_counter() - started)
        for label, peer in peers.items():
            seconds[label].append(timed(partial(peer.epoch, model.batch_size)))
        started = time.perf_counter()

    train(Learner(model.module, model, (source, y), None, Context(2, placement=placement, curve=after_our_epoch)))
    return {label: len(y) / np.array(times[setup.warm_up :]) for label, times in seconds.items()}


def check_scores(network: torch.nn.Module, source: Any, peer: PlainLoop, device: str) -> None:
    peer.network.eval()
    with torch.no_grad(), full_precision():
        theirs = peer.scores(np.arange(len(source))).cpu().numpy()
        np.testing.assert_allclose(score(network, source, len(source), device), theirs, atol=1e-4)


def embedding_rates(setup: Setup, with_peers: bool = True) -> Rates:
    """From masked text to author vectors. Tokenising counts, loading the encoder does not, and no cache is used."""
    tokens, _ = setup.sample("embedding")
    folder, dtype = encoder_folder(setup.encoder), torch.bfloat16 if setup.bf16 else torch.float32
    network, tokenizer = encoding.load_encoder(folder).to(setup.device, dtype), encoding.load_tokenizer(folder)
    vectors: dict[str, np.ndarray] = {}

    def ours() -> None:
        vectors[OURS] = encoding.embed(encoding.subwords(tokens, tokenizer, network.config), network)

    contenders: dict[str, Callable[[], None]] = {OURS: ours}
    if with_peers and importlib.util.find_spec("sentence_transformers"):
        from sentence_transformers import SentenceTransformer

        texts = np.array(tokens.masked_posts().to_pylist(), dtype=object)
        owners = np.repeat(np.arange(len(tokens)), np.diff(tokens.post_offsets))[texts != ""]

        def theirs(label: str, model: Any, batch_size: int) -> None:
            posts = model.encode(texts[texts != ""].tolist(), batch_size=batch_size, normalize_embeddings=True)
            vectors[label] = np.array(
                [author.mean(0) for author in np.split(posts, np.flatnonzero(np.diff(owners)) + 1)]
            )

        options = {"defaults": (torch.float32, 32), "our precision": (dtype, 32)}
        if setup.device == "cuda":
            options["our precision, batches of 1,024"] = (dtype, 1024)
        for option, (precision, batch_size) in options.items():
            label = f"sentence-transformers, {option}"
            model = SentenceTransformer(str(folder), device=setup.device).to(precision)
            contenders[label] = partial(theirs, label, model, batch_size)
    elif with_peers:
        print("sentence-transformers is not installed, so embedding has no peer")

    seconds = np.array([[timed(work) for work in contenders.values()] for _ in range(setup.passes - setup.warm_up + 1)])
    for label in contenders.keys() - {OURS}:  # the median, since they cut a long post off and we read all of it
        assert np.median(np.abs(vectors[OURS][np.unique(owners)] - vectors[label]).max(axis=1)) < 0.005, label
    return dict(zip(contenders, len(tokens) / seconds[1:].T, strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--quick", action="store_true", help="half the authors, and one timed pass")
    parser.add_argument("--device", choices=["auto", "cpu", "cuda"], default="auto")
    parser.add_argument("--data", help="a corpus file; synthetic authors without it")
    parser.add_argument("--encoder", default=presets.compose(model="bert")["model"]["encoder"])
    parser.add_argument("--only", nargs="+", choices=list(AUTHORS["cpu"]), default=list(AUTHORS["cpu"]))
    arguments = parser.parse_args()
    require(arguments.device)
    device = "cuda" if arguments.device != "cpu" and torch.cuda.is_available() else "cpu"
    corpus = mbtibench.load(arguments.data) if arguments.data else mbtibench.synthetic(authors=3000, posts=50)
    setup = Setup(corpus, arguments.encoder, device, arguments.quick)

    hardware = gpu_names()[0] if device == "cuda" else "CPU"
    print(f"{corpus.name}; {hardware}, {torch.get_num_threads()} threads, {encoding.fast_precision(device)}")
    print("\n| work | ours, authors/s | peer | peer, authors/s | median ratio | range |\n|---|---|---|---|---|---|")
    for work in arguments.only:
        measure = embedding_rates if work == "embedding" else partial(training_rates, work)
        rates = measure(setup)
        if device == "cuda":
            rates["our CPU path"] = measure(Setup(corpus, arguments.encoder, "cpu", arguments.quick), False)[OURS]
        ours = rates.pop(OURS)
        for peer, theirs in rates.items():
            ratios = ours / theirs
            print(
                f"| {work} | {np.median(ours):,.1f} | {peer} | {np.median(theirs):,.1f} "
                f"| {np.median(ratios):.1f}× | {ratios.min():.1f} to {ratios.max():.1f} |",
                flush=True,
            )
        if not rates:
            print(f"| {work} | {np.median(ours):,.1f} | | | | |")


if __name__ == "__main__":
    main()
