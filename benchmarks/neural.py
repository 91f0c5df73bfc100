"""Each network's time per author over fixed steps, beside a plain padded loop and sentence-transformers.

Ours and its peers take turns, one pass over the same authors each. The first passes warm up and are not counted.
"""

import importlib.util
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import torch
from sklearn.metrics.pairwise import paired_cosine_distances

from benchmarks import table
from benchmarks.harness import Setup, Timing, measure, timed
from benchmarks.neural_peers import PlainLoop, PlainNetwork
from benchmarks.random_encoder import save_random_encoder
from mbtibench.backend.devices import HOST, Placement
from mbtibench.core.cache import Cache
from mbtibench.core.corpus import Corpus
from mbtibench.core.errors import UserError
from mbtibench.core.tokens import Tokens
from mbtibench.features import encoder as encoding
from mbtibench.features.embeddings import suits_int8
from mbtibench.features.hub import encoder_folder, encoder_revision
from mbtibench.models.base import Context
from mbtibench.models.neural.bert import HEAD_EPOCHS
from mbtibench.models.neural.scoring import full_precision, score
from mbtibench.models.neural.training import Learner, train
from mbtibench.pipeline.candidates import candidates_of
from mbtibench.spec import compose
from mbtibench.spec.schema import TextSettings
from mbtibench.text.tokenize import tokenize

OURS = "ours"
AUTHORS = {  # in one pass
    "cpu": {"cnn": 512, "bilstm": 128, "bert": 4, "embedding": 48},
    "cuda": {"cnn": 3000, "bilstm": 1600, "bert": 320, "embedding": 400},
}
Times = dict[str, Timing]  # seconds per 1,000 authors in each pass, by contender


@dataclass(frozen=True)
class Trial:
    corpus: Corpus
    encoder: str
    device: Any
    quick: bool
    with_peers: bool = True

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
        part = self.corpus.subset(np.random.default_rng(0).permutation(len(self.corpus))[:count])
        return tokenize(part, TextSettings(**compose.from_keywords()["text"]), Cache(), is_stored=False), part.labels


def training(name: str, trial: Trial) -> Times:
    settings = {"name": name, "epochs": trial.passes, "posts_per_step": None}  # every contender reads every post
    if name == "bert":
        settings |= {"mode": "finetune", "encoder": trial.encoder, "batch_size": 4 if trial.device == "cpu" else 16}
    [candidate] = candidates_of(model=settings)
    tokens, y = trial.sample(name)
    x = candidate.new_features().fit_transform(tokens, np.arange(len(y)), HOST)
    model: Any = candidate.new_model()
    model.device = trial.device
    placement = Placement(trial.device, "torch")
    if name == "bert":  # fine-tuning starts from a frozen encoder's head
        model._frozen = replace(model, mode="frozen", epochs=HEAD_EPOCHS)
        model._frozen.fit(x, y, Context(2, placement=placement))
    model.module = model.create(x, 2 * y.shape[1], Context(2, placement=placement))
    source = model.source(x)

    peers: dict[str, PlainLoop] = {}
    gap = 0.0
    if trial.with_peers:
        posts = encoding.subwords(tokens, model.tokenizer, model.module.encoder.config) if name == "bert" else x
        for packed in (False, True) if name == "bilstm" else (False,):
            for bf16 in (False, True) if trial.bf16 else (False,):
                label = f"{'packed' if packed else 'padded'} loop, {'our precision' if bf16 else 'fp32'}"
                peers[label] = PlainLoop(PlainNetwork(model.module, packed), posts, y, trial.device, bf16)
        gap = score_gap(model.module.to(trial.device), model.source(x[np.arange(2)]), peers[label], trial.device)

    seconds: dict[str, list[float]] = {label: [] for label in (OURS, *peers)}
    started = 0.0

    def after_our_epoch(*_: Any) -> None:  # Lightning's own loop is what is timed, so the peers run from inside it
        nonlocal started
        seconds[OURS].append(time.perf_counter() - started)
        for label, peer in peers.items():
            seconds[label].append(timed(peer.epoch, model.batch_size)[0])
        started = time.perf_counter()

    context = Context(2, placement=placement, curve=after_our_epoch)
    train(Learner(model.module, model.parameter_groups(model.module), model, (source, y), None, context))
    return {
        label: Timing(times[trial.warm_up :], values=[gap]).scaled(1000 / len(y)) for label, times in seconds.items()
    }


def score_gap(network: torch.nn.Module, source: Any, peer: PlainLoop, device: str) -> float:
    """Between our scores and the peer's, from the same weights."""
    peer.network.eval()
    with torch.no_grad(), full_precision():
        theirs = peer.scores(np.arange(len(source))).cpu().numpy()
        return float(np.abs(score(network, source, len(source), device) - theirs).max())


def embedding(trial: Trial) -> Times:
    """From masked text to author vectors. Tokenising counts, loading the encoder does not, and no cache is used."""
    tokens, _ = trial.sample("embedding")
    folder, dtype = encoder_folder(trial.encoder), torch.bfloat16 if trial.bf16 else torch.float32
    network, tokenizer = encoding.load_encoder(folder), encoding.load_tokenizer(folder)
    if trial.device == "cpu" and suits_int8(trial.encoder, encoder_revision(trial.encoder), Cache()):
        from mbtibench.features.quantised import QuantisedEncoder

        embed: Any = QuantisedEncoder(network).embed
    else:
        embed = partial(encoding.embed, encoder=network.to(trial.device, dtype))
    vectors: dict[str, np.ndarray] = {}

    def ours() -> None:
        vectors[OURS] = embed(encoding.subwords(tokens, tokenizer, network.config))

    contenders: dict[str, Callable[[], None]] = {OURS: ours}
    if trial.with_peers and importlib.util.find_spec("sentence_transformers"):
        from sentence_transformers import SentenceTransformer

        texts = np.array(tokens.masked_posts().to_pylist(), dtype=object)
        owners = np.repeat(np.arange(len(tokens)), np.diff(tokens.post_offsets))[texts != ""]

        def theirs(label: str, model: Any, batch_size: int) -> None:
            posts = model.encode(texts[texts != ""].tolist(), batch_size=batch_size, normalize_embeddings=True)
            vectors[label] = np.array(
                [author.mean(0) for author in np.split(posts, np.flatnonzero(np.diff(owners)) + 1)]
            )

        options = {"defaults": (torch.float32, 32)} | ({"bf16": (dtype, 32)} if trial.bf16 else {})
        if trial.device == "cuda":
            options["fastest precision, batches of 1,024"] = (dtype, 1024)
        for option, (precision, batch_size) in options.items():
            label = f"sentence-transformers, {option}"
            model = SentenceTransformer(str(folder), device=trial.device).to(precision)
            contenders[label] = partial(theirs, label, model, batch_size)

    seconds = np.array(
        [[timed(work)[0] for work in contenders.values()] for _ in range(trial.passes - trial.warm_up + 1)]
    )
    times = {}
    for label, passes in zip(contenders, seconds[1:].T, strict=True):
        own = vectors[OURS] if label == OURS else vectors[OURS][np.unique(owners)]
        gap = np.median(paired_cosine_distances(own, vectors[label]))  # they cut a long post off, and we do not
        times[label] = Timing(passes.tolist(), values=[gap]).scaled(1000 / len(tokens))
    return times


def agreement(work: str, gap: float) -> str:
    if work == "embedding":
        return table.agree(gap < 0.01, f"cosine {1 - gap:.4f}")
    return table.agree(gap < 1e-4, f"outputs differ by {gap:.0e}")


def run(setup: Setup) -> None:
    (corpus, size), encoder, weights = setup.corpus(3045), compose.from_keywords(model="bert")["model"]["encoder"], ""
    try:
        encoder_folder(encoder)
    except UserError:
        encoder, weights = str(save_random_encoder(corpus, setup.new_folder())), ", random weights"
    trial = Trial(corpus, encoder, "cuda" if torch.cuda.is_available() else "cpu", setup.quick)
    print(
        f"On the {trial.device}, training in {encoding.fast_precision(trial.device)}; seconds are per 1,000 authors.\n"
    )
    table.header()
    for work in AUTHORS["cpu"]:
        contest = embedding if work == "embedding" else partial(training, work)
        [alone] = measure(partial(contest, replace(trial, with_peers=False)), turns=1)
        times = contest(trial)
        if trial.device == "cuda":
            times["our CPU path"] = contest(replace(trial, device="cpu", with_peers=False))[OURS]
        ours = replace(times.pop(OURS), megabytes=alone.megabytes)
        name = "bert embedding" if work == "embedding" else f"{work} training"
        name += f"{weights if name.startswith('bert') else ''}, {table.short(1000 / ours.median)} authors/s"
        for peer, theirs in times.items():
            check = "" if peer == "our CPU path" else agreement(work, theirs.value)
            table.versus(name, f"of {size}", ours, peer, theirs, check)
        if not times:
            table.row(name, f"of {size}", table.short(ours.median), "sentence-transformers is not installed")
