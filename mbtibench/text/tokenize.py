"""Corpus in, tokens out, once per text and settings."""

from dataclasses import replace
from typing import Any

from mbtibench.backend.devices import Placement, Stage
from mbtibench.backend.rapids import import_rapids
from mbtibench.core.cache import Cache
from mbtibench.core.corpus import Corpus
from mbtibench.core.files import code_digest, digest
from mbtibench.core.tokens import Roster, Tokens
from mbtibench.spec.schema import TextSettings
from mbtibench.text.clean import WORDS_VERSION, mask_chunks, split_words
from mbtibench.text.mask import MASK_VERSION
from mbtibench.text.split import Chunked, split_with_arrow, split_with_frames
from mbtibench.text.word_list import read_word_list, without_words

STAGE = Stage(cpu="pyarrow", gpu="cudf", gpu_from_authors=50_000, check="splitting")
ON_CPU = Placement("cpu", STAGE.cpu)


def fingerprint(
    corpus: Corpus, settings: TextSettings, version: int = MASK_VERSION, listed: frozenset[str] | None = None
) -> str:
    """Identifies the masked posts. `listed` takes the place of the file that `text.mask_words` names."""
    listed = read_word_list(settings.mask_words) if listed is None else listed
    return digest(corpus.text_sha256, settings.mask, settings.mask_trait_words, version, *sorted(listed))


def tokenize(
    corpus: Corpus,
    settings: TextSettings,
    cache: Cache,
    placement: Placement = ON_CPU,
    *,
    is_stored: bool = True,
    version: int = MASK_VERSION,
    words_version: int = WORDS_VERSION,
    listed: frozenset[str] | None = None,
    chunked: Chunked | None = None,
) -> Tokens:
    """Mask a corpus and split it into words. `is_stored` says whether the result is worth keeping on disk.

    `chunked` is the corpus split at its spaces, if the caller has that. The strict mask changes it in place.
    """
    own_words = read_word_list(settings.mask_words) if listed is None else listed
    masked_key = digest(fingerprint(corpus, settings, version, own_words), code_digest("text"))
    key = digest(masked_key, settings, placement.library, words_version)
    roster = _roster(corpus)
    named_key = digest(key, roster)

    def compute() -> dict[str, Any]:
        if chunked:
            text = chunked
        elif placement.on_gpu:
            text = split_with_frames(corpus.posts, import_rapids(placement.library))
        else:
            text = split_with_arrow(corpus.posts)
        text = mask_chunks(text, settings.mask, settings.mask_trait_words, version)
        if own_words:
            text = replace(text, chunks=without_words(text.chunks, own_words))
        words = split_words(
            text.chunks,
            lowercase=settings.lowercase,
            stem=settings.stem,
            stop_words=settings.remove_stop_words,
            version=words_version,
        )
        return {
            "chunks": text.chunks,
            "chunk_ids": text.ids,
            "chunk_offsets": text.offsets,
            "words": words.chunks,
            "word_ids": words.ids,
            "word_offsets": words.offsets,
        }

    def make() -> Tokens:
        arrays = cache.on_disk("tokens", key, compute) if is_stored else compute()
        return Tokens(
            named_key,
            masked_key,
            roster=roster,
            post_offsets=corpus.post_offsets,
            cache=cache,
            words_version=words_version,
            **arrays,
        )

    return cache.in_memory("tokens", named_key, make, keep=2)


def _roster(corpus: Corpus) -> Roster:
    traits = [trait.name for trait in (*corpus.traits, *corpus.score_traits)]
    named = [corpus.read_with.get("type_column") or "", *(corpus.read_with.get("trait_columns") or ())]
    has_ids = bool(corpus.user_ids or corpus.author_names)
    return Roster(list(map(str, corpus.own_ids())), has_ids, corpus.id_title.lower(), [*traits, *map(str.lower, named)])
