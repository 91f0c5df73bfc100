"""The networks, on synthetic authors and a small real encoder."""

import json
import shutil
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import yaml

pytest.importorskip("pytorch_lightning", reason='needs the neural extra: pip install ".[neural]"')
pytest.importorskip("transformers", reason='needs the neural extra: pip install ".[neural]"')

import torch
import transformers
from tokenizers import Tokenizer, models, pre_tokenizers, processors, trainers

import mbtibench
from mbtibench.backend.devices import HOST, Placement
from mbtibench.core.errors import UserError
from mbtibench.core.traits import type_indices
from mbtibench.data.synthetic import marker_words
from mbtibench.evaluation.metrics import balanced_accuracy, confusion
from mbtibench.features import encoder as encoding
from mbtibench.features.embeddings import author_embeddings
from mbtibench.features.hub import encoder_folder, encoder_revision
from mbtibench.features.sequences import Sequences
from mbtibench.models.base import Context
from mbtibench.models.neural import networks
from mbtibench.models.neural.batches import PostBlocks
from mbtibench.models.neural.training import calibrated_loss
from mbtibench.pipeline.candidates import candidates_of
from tests.support import tokens_of

REAL_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
EXAMPLES = Path(__file__).parents[2] / "examples"
GPU = Placement("cuda", "torch")
TRAIN, TEST = np.arange(160), np.arange(160, 240)
AWKWARD = ["", "|||", "a", "café 🙂 naïve", "quiet night in ||| " * 30, "big plans for the weekend " * 300]
KINDS = ["cnn", "bilstm", "frozen", "finetune"]


@pytest.fixture(scope="module")
def planted():
    """Short posts, each with one word that gives an axis away; labels are balanced."""
    random = np.random.default_rng(0)
    y = random.integers(2, size=(240, 4))
    markers = marker_words()[:, :, 0]
    filler = ["the", "a", "day", "we", "went", "home", "and", "ate", "some", "bread"]
    texts = [
        [" ".join([markers[axis, pole], *random.choice(filler, random.integers(4))]) for axis, pole in enumerate(row)]
        for row in y
    ]
    return tokens_of(mbtibench.from_texts(texts)), y


@pytest.fixture(scope="module")
def small_encoder(tmp_path_factory, planted):
    """Random weights and a byte-level tokenizer, for tests that cannot reach the hub or would wait for it."""
    folder = tmp_path_factory.mktemp("encoder")
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    trainer = trainers.BpeTrainer(
        special_tokens=["<pad>", "<s>", "</s>"],
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    tokenizer.train_from_iterator(planted[0].masked_posts().to_pylist(), trainer)
    tokenizer.post_processor = processors.TemplateProcessing("<s> $A </s>", special_tokens=[("<s>", 1), ("</s>", 2)])
    transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer).save_pretrained(folder)
    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 64}
    config = transformers.BertConfig(vocab_size=tokenizer.get_vocab_size(), max_position_embeddings=64, **sizes)
    transformers.BertModel(config).save_pretrained(folder)
    return str(folder)


class Fit:
    def __init__(self, candidate, tokens, y, rows=TRAIN, **context):
        self.candidate, self.features, self.model = candidate, candidate.new_features(), candidate.new_model()
        self.curves = {}
        x = self.features.fit_transform(tokens, rows, HOST)
        self.model.fit(x, y[rows], Context(**{"classes": 2, "curve": self._note} | context))

    def _note(self, name, step, value):
        self.curves.setdefault(name, []).append(value)

    def predict(self, tokens, rows=None):
        rows = np.arange(len(tokens)) if rows is None else rows
        return self.model.predict_proba(self.features.transform(tokens, rows, HOST))

    def score(self, tokens, y):
        decisions = self.predict(tokens, TEST).argmax(axis=2)
        return np.mean([balanced_accuracy(confusion(y[TEST, h], decisions[:, h], 2)) for h in range(y.shape[1])])

    def reload(self, folder):
        self.model.save(folder)
        self.model = self.candidate.new_model()
        self.model.load(folder)


@pytest.fixture(scope="module")
def candidate(small_encoder):
    def make(kind, features=None, **settings):
        model = {"name": kind, "epochs": 6, "batch_size": 16, "learning_rate": 0.01}
        if kind in ("frozen", "finetune"):
            model |= {
                "name": "bert",
                "mode": kind,
                "encoder": small_encoder,
                "encoder_learning_rate": 0.003,
                "epochs": 12,
            }
        return candidates_of(model=model | settings, features=features or {})[0]

    return make


@pytest.fixture(scope="module", params=KINDS)
def fitted(request, candidate, planted):
    return Fit(candidate(request.param), *planted)


def test_learns_the_planted_signal(fitted, planted):
    assert fitted.score(*planted) > 0.9


def test_stays_at_chance_on_shuffled_labels(fitted, planted):
    y = np.random.default_rng(1).permutation(planted[1])
    assert 0.4 < Fit(fitted.candidate, planted[0], y).score(planted[0], y) < 0.6


def test_repeats_with_the_same_seed_only(fitted, planted):
    expected = fitted.predict(planted[0], TEST)
    np.testing.assert_array_equal(Fit(fitted.candidate, *planted).predict(planted[0], TEST), expected)
    assert not np.array_equal(Fit(fitted.candidate, *planted, seed=1).predict(planted[0], TEST), expected)


def test_prediction_ignores_the_rest_of_the_batch(fitted):
    together = fitted.predict(tokens_of(mbtibench.from_texts(AWKWARD)))
    np.testing.assert_allclose(together.sum(axis=2), 1)
    for text, expected in zip(AWKWARD, together, strict=True):
        np.testing.assert_allclose(fitted.predict(tokens_of(mbtibench.from_texts([text])))[0], expected, atol=1e-4)


def test_the_end_of_a_long_essay_counts(fitted):
    endings = [f" {word}" * 100 for word in marker_words()[0, :, 0]]
    essays = tokens_of(mbtibench.from_texts(["we went home " * 400 + ending for ending in endings]))
    first, second = fitted.predict(essays)[:, 0]
    assert first[0] > second[0]


def test_a_loaded_model_predicts_the_same(fitted, planted, tmp_path):
    expected = fitted.predict(planted[0], TEST)
    fitted.reload(tmp_path)
    np.testing.assert_allclose(fitted.predict(planted[0], TEST), expected, atol=1e-6)
    assert {path.suffix for path in tmp_path.iterdir()} <= {".safetensors", ".json", ".npz"}
    (tmp_path / "network.safetensors").write_bytes(b"damaged")
    with pytest.raises(UserError, match="damaged"):
        fitted.candidate.new_model().load(tmp_path)


@pytest.mark.parametrize("kind", KINDS)
def test_six_authors_and_missing_types(kind, candidate):
    tokens = tokens_of(mbtibench.from_texts([*AWKWARD[:4], "a night in", "a night out"]))
    fit = Fit(candidate(kind, epochs=1), tokens, np.array([[0], [3], [3], [9], [0], [9]]), np.arange(6), classes=16)
    assert fit.predict(tokens).shape == (6, 1, 16)
    assert np.isfinite(fit.predict(tokens)).all()


def test_one_head_learns_the_types(candidate, planted):
    y = type_indices(planted[1])[:, None]
    fit = Fit(candidate("cnn", epochs=12), planted[0], y, classes=16)
    assert (fit.predict(planted[0], TEST).argmax(axis=2) == y[TEST]).mean() > 0.7


@pytest.mark.parametrize(
    ("features", "settings"),
    [
        ({"join_posts": True}, {"kernel_sizes": [2, 3]}),
        ({}, {"embeddings": "random", "class_weights": False, "precision": "fp32"}),
        ({}, {"embeddings": REAL_ENCODER, "posts_per_step": 2}),
    ],
)
def test_options_learn_too(candidate, planted, features, settings):
    assert Fit(candidate("cnn", features, **settings), *planted).score(*planted) > 0.9


@pytest.mark.parametrize("mode", ["frozen", "finetune"])
def test_a_real_encoder_learns(candidate, planted, mode):
    settings = {"encoder": REAL_ENCODER, "encoder_learning_rate": 1e-4, "epochs": 2}
    assert Fit(candidate(mode, **settings), *planted).score(*planted) > 0.8


def test_stops_early_and_restores_the_best_epoch(candidate, planted):
    tokens, y = planted[0], np.random.default_rng(2).permutation(planted[1])
    chosen = candidate("cnn", epochs=50, patience=2, precision="fp32")
    features = chosen.new_features()
    features.fit(tokens, TRAIN)
    fit = Fit(chosen, tokens, y, validation=(features.transform(tokens, TEST, HOST), y[TEST]))
    losses = fit.curves["validation_loss"]
    assert len(losses) == len(fit.curves["train_loss"]) == np.argmin(losses) + 3
    scores = np.log(fit.predict(tokens, TEST))
    scores -= scores.mean(axis=2, keepdims=True)
    restored = calibrated_loss(scores, y[TEST])
    assert np.abs(np.array(losses) - restored).argmin() == np.argmin(losses)


def test_the_time_limit_ends_training(candidate, planted):
    steps = []
    fit = Fit(candidate("cnn", max_seconds=1e-9), *planted, progress=lambda *step: steps.append(step))
    assert steps == [("training", 1, 6 * 8)]
    assert np.isfinite(fit.predict(planted[0], TEST)).all()


def test_ctrl_c_reaches_the_caller(candidate, planted):
    def interrupt(*_):
        raise KeyboardInterrupt

    handler = signal.getsignal(signal.SIGINT)
    with pytest.raises(KeyboardInterrupt):
        Fit(candidate("cnn"), *planted, progress=interrupt)
    assert signal.getsignal(signal.SIGINT) is handler


def test_running_out_of_memory_names_the_setting(candidate, planted, monkeypatch):
    monkeypatch.setattr(networks.CNN, "forward", lambda *_: torch.empty(2**60, dtype=torch.uint8))
    with pytest.raises(UserError, match=r"model\.batch_size"):
        Fit(candidate("cnn"), *planted)


def test_batches_hold_every_token_once_and_little_padding():
    random = np.random.default_rng(0)
    offsets = np.append(0, np.cumsum([*random.integers(1, 60, size=1999), 5000]))
    posts = Sequences(np.arange(offsets[-1]) + 1, offsets, np.arange(0, 2001, 50)).windows(128)
    source = PostBlocks(posts, "cpu", batch_size=40, block_cost=400, sample=None)
    index, layout = source.plan(np.arange(40))
    ids = torch.cat([block.ids.ravel() for block in source.batch(torch.from_numpy(index), layout).blocks])
    assert ids[ids > 0].sort().values.tolist() == posts.ids.tolist()
    assert len(ids) < 1.15 * len(posts.ids)


@pytest.mark.parametrize("real", [True, False])
def test_chunk_by_chunk_gives_the_tokenizer_s_own_ids(real, small_encoder):
    tokenizer = encoding.load_tokenizer(encoder_folder(REAL_ENCODER if real else small_encoder))
    tokens = tokens_of(mbtibench.from_texts([*AWKWARD[:5], "INTJ the day, we went (home) the day's 你好"]))
    posts = encoding.subwords(tokens, tokenizer, None)
    expected = [tokenizer.encode(post).ids for post in tokens.masked_posts().to_pylist() if post]
    assert [ids.tolist() for ids in np.split(posts.ids, posts.offsets[1:-1])] == expected


def test_embeddings_are_cached_by_masked_text(small_encoder, monkeypatch, tmp_path):
    monkeypatch.setenv("MBTIBENCH_CACHE", str(tmp_path))
    author_embeddings(tokens_of(mbtibench.from_texts(["one text"])), small_encoder, HOST)
    assert not any(tmp_path.iterdir())
    tokens = tokens_of(mbtibench.from_texts([f"INTJ day {number}" for number in range(30)]))
    first = author_embeddings(tokens, small_encoder, HOST)
    tokens.cache.clear()
    monkeypatch.setattr(encoding, "embed", lambda *_: pytest.fail("embedded again"))
    other_type = tokens_of(mbtibench.from_texts([f"ESFP day {number}" for number in range(30)]))
    np.testing.assert_array_equal(author_embeddings(other_type, small_encoder, HOST), first)
    with pytest.raises(pytest.fail.Exception):
        author_embeddings(replace(tokens, masked_key="-", chunk_ids=tokens.chunk_ids[::-1]), small_encoder, HOST)


def test_an_encoder_s_own_code_is_never_run(small_encoder, tmp_path):
    folder = Path(shutil.copytree(small_encoder, tmp_path / "encoder"))
    (folder / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    config = json.loads((folder / "config.json").read_text())
    config |= {"model_type": "own", "auto_map": {"AutoConfig": "own.Config", "AutoModel": "own.Model"}}
    (folder / "config.json").write_text(json.dumps(config))
    for weights in (True, False):
        with pytest.raises(UserError, match="its own code"):
            encoding.load_encoder(folder, weights)
    assert not (tmp_path / "ran").exists()
    with pytest.raises(UserError, match="has changed"):
        encoder_folder(str(folder), encoder_revision(small_encoder))


def test_an_encoder_without_its_tokenizer_or_some_weights_is_refused(small_encoder, tmp_path):
    from safetensors.torch import load_file, save_file

    folder = Path(shutil.copytree(small_encoder, tmp_path / "encoder", ignore=shutil.ignore_patterns("tok*", "vocab*")))
    with pytest.raises(UserError, match="has no tokenizer"):
        encoding.load_tokenizer(folder)
    weights = load_file(folder / "model.safetensors")
    save_file({name: value for name, value in weights.items() if "layer.0" not in name}, folder / "model.safetensors")
    with pytest.raises(UserError, match=r"lacks \d+ of its weights"):
        encoding.load_encoder(folder)


def test_checking_a_config_imports_no_torch_and_names_the_extra(small_encoder):
    script = f"""
import sys
from mbtibench.pipeline.candidates import candidates_of
def check(model):
    candidates_of(model=model)[0].new_model().sources()
for model in "cnn", "bilstm", {{"name": "bert", "encoder": {small_encoder!r}}}:
    check(model)
assert "torch" not in sys.modules
sys.modules["torch"] = None
check("cnn")
"""
    error = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, cwd=EXAMPLES.parent).stderr
    assert 'pip install ".[neural]"' in error.splitlines()[-1]


def test_the_example_network_joins_with_one_file(monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLES)
    model = yaml.safe_load((EXAMPLES / "conf/model/my_network.yaml").read_text())["model"] | {"epochs": 8}
    settings = {"corpus": mbtibench.synthetic(authors=300, posts=8, signal=1.0), "features": "sequences"}
    result = mbtibench.run(model=model, device="cpu", **settings)
    assert result.metrics["mean/macro_f1"] > 0.8
    assert any("validation_loss" in name for name in result.curves)
    with pytest.raises(UserError, match="not a subclass"):
        mbtibench.run(model=model | {"network": {"_target_": "json.JSONDecoder"}}, **settings)


@pytest.mark.gpu
@pytest.mark.parametrize("kind", KINDS)
def test_fitted_on_a_gpu_it_predicts_on_a_cpu(kind, candidate, planted, tmp_path, monkeypatch):
    monkeypatch.setenv("MBTIBENCH_CACHE", str(tmp_path / "gpu"))
    planted[0].cache.clear()
    fit = Fit(candidate(kind), *planted, placement=GPU)
    assert fit.score(*planted) > 0.9
    expected = fit.predict(planted[0], TEST)
    fit.reload(tmp_path)
    planted[0].cache.clear()
    monkeypatch.setenv("MBTIBENCH_CACHE", str(tmp_path / "cpu"))
    # A frozen encoder runs in bf16, which the two devices round differently.
    np.testing.assert_allclose(fit.predict(planted[0], TEST), expected, atol=0.03 if kind == "frozen" else 1e-4)


@pytest.mark.gpu
@pytest.mark.parametrize("kind", ["cnn", "bilstm"])
def test_replayed_steps_train_as_the_cpu_does(kind, candidate, planted):
    chosen = candidate(kind, dropout=0, precision="fp32", learning_rate=0.002)
    on_cpu, on_gpu = (Fit(chosen, *planted, placement=placement).curves for placement in (HOST, GPU))
    np.testing.assert_allclose(on_gpu["train_loss"], on_cpu["train_loss"], atol=0.01)
    assert on_gpu["train_loss"][-1] < on_gpu["train_loss"][0] - 0.05
