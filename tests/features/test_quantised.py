"""8-bit embeddings, against the same encoders in torch."""

import os

import numpy as np
import pytest

pytest.importorskip("transformers", reason='needs the neural extra: pip install ".[neural]"')
pytest.importorskip("onnx", reason='needs the neural extra: pip install ".[neural]"')

import torch
import transformers

import mbtibench
from mbtibench import UserError
from mbtibench.backend.devices import HOST
from mbtibench.core.arrays import load_arrays, offsets_of, save_arrays
from mbtibench.features import encoder as encoding
from mbtibench.features import quantised
from mbtibench.features.embeddings import Embeddings, author_embeddings
from mbtibench.features.hub import encoder_folder
from mbtibench.features.sequences import Sequences
from mbtibench.runner.job import Job
from mbtibench.runner.plan import spec_of
from mbtibench.runner.workspace import Workspace
from tests.support import tokens_of

REAL_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
TEXTS = ["quiet night in ||| a book and some tea", "big plans for the weekend", "", "café 🙂 ||| the numbers are wrong"]
EVERYONE = np.arange(len(TEXTS))


def random_encoder(model_type, **settings):
    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 64}
    config = transformers.AutoConfig.for_model(model_type, **sizes | {"vocab_size": 50} | settings)
    encoder = transformers.AutoModel.from_config(config).eval()
    for weights in encoder.parameters():  # or biases would be zero, and attention would hardly count
        weights.data += 0.15 * torch.randn_like(weights)
    return encoder


@pytest.fixture(scope="module")
def posts():
    random = np.random.default_rng(0)
    offsets = offsets_of(random.integers(1, 12, size=40))
    return Sequences(random.integers(2, 50, size=offsets[-1]), offsets, np.array([0, 1, 1, 4, 40]))


@pytest.mark.parametrize("model_type", ["bert", "roberta", "xlm-roberta", "camembert"])
def test_vectors_are_torchs_but_for_rounding(posts, model_type):
    encoder = random_encoder(model_type)
    np.testing.assert_allclose(
        quantised.QuantisedEncoder(encoder).embed(posts), encoding.embed(posts, encoder), atol=0.01
    )


def test_a_vector_depends_neither_on_other_authors_nor_on_the_kind_of_cpu(posts, monkeypatch):
    encoder = random_encoder("bert")
    together = quantised.QuantisedEncoder(encoder).embed(posts)
    monkeypatch.setattr(quantised, "_signed_sums_overflow", lambda: True)
    alone = quantised.QuantisedEncoder(encoder).embed(posts[np.array([2])])
    np.testing.assert_allclose(alone[0], together[2], atol=1e-6)


def test_only_encoders_that_survive_rounding_are_rounded():
    tokenizer = encoding.load_tokenizer(encoder_folder(REAL_ENCODER))
    usual, with_huge_state = (random_encoder("bert", vocab_size=tokenizer.get_vocab_size()) for _ in range(2))
    with_huge_state.embeddings.LayerNorm.bias.data[0] = 1000
    assert quantised.survives_rounding(usual, tokenizer)
    assert not quantised.survives_rounding(with_huge_state, tokenizer)
    assert not quantised.survives_rounding(random_encoder("mpnet"), tokenizer)


def test_a_saved_model_embeds_as_it_did_when_it_was_fitted(tmp_path, monkeypatch):
    tokens, fitted = tokens_of(mbtibench.from_texts(TEXTS)), Embeddings(REAL_ENCODER, quantise=True)
    fitted.fit_transform(tokens, EVERYONE, HOST)
    rounded, unrounded = fitted.values(tokens, HOST), author_embeddings(tokens, REAL_ENCODER, HOST)
    assert 0.003 < np.abs(rounded - unrounded).max() < 0.04
    fitted.save(tmp_path / "new")
    arrays = load_arrays(tmp_path / "new")
    del arrays["is_int8_"]
    save_arrays(tmp_path / "released", arrays)

    def loaded(name, **stored_settings):
        features = Embeddings(REAL_ENCODER, **stored_settings)
        features.load(tmp_path / name)
        return features.values(tokens, HOST)

    np.testing.assert_array_equal(loaded("new", quantise=True), rounded)
    np.testing.assert_array_equal(loaded("released"), unrounded)
    monkeypatch.setattr("mbtibench.features.hub.INT8_LIBRARIES", ("no_such_library",))
    with pytest.raises(UserError, match="8-bit embeddings needs the neural extra"):
        loaded("new", quantise=True)


@pytest.mark.parametrize(("quantise", "library"), [(False, "json"), (True, "no_such_library")])
def test_nothing_is_rounded_if_it_is_unwanted_or_impossible(monkeypatch, quantise, library):
    monkeypatch.setattr("mbtibench.features.hub.INT8_LIBRARIES", (library,))
    tokens, features = tokens_of(mbtibench.from_texts(TEXTS)), Embeddings(REAL_ENCODER, quantise=quantise)
    features.fit_transform(tokens, EVERYONE, HOST)
    np.testing.assert_array_equal(features.values(tokens, HOST), author_embeddings(tokens, REAL_ENCODER, HOST))


def test_onnxruntime_is_told_to_report_nothing(monkeypatch):
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY", raising=False)
    quantised.QuantisedEncoder(random_encoder("bert"))
    assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"


def test_a_runs_identity_has_the_libraries_that_embed():
    def libraries(**keywords):
        return set(Job(spec_of(**keywords)).identify(Workspace()).libraries)

    assert {"torch", "transformers", "onnxruntime"} <= libraries(model="fusion", features={"embeddings": True})
    assert not {"torch", "onnxruntime"} & libraries(model="fusion")
