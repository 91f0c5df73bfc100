"""Asks about all of a run's authors at once, and says before and after what that takes."""

from collections.abc import Sequence
from contextlib import closing
from functools import partial
from typing import NamedTuple

from mbtibench.core.cache import Cache
from mbtibench.core.display import say
from mbtibench.core.files import digest
from mbtibench.core.progress import Progress
from mbtibench.features.posts import Authors
from mbtibench.models.base import Model
from mbtibench.models.llm.model import LanguageModel
from mbtibench.models.llm.prompt import estimated_tokens
from mbtibench.models.llm.replies import Request, cached_reply, fetch
from mbtibench.models.llm.server import UNCOUNTED, Reply, Server


class Usage(NamedTuple):
    """What the answers took, whether or not they came from the cache."""

    metrics: dict[str, float]
    notes: list[str]


def ask(uses: Sequence[tuple[Model, Authors]], progress: Progress) -> Usage:
    """Give each language model among these the replies about its authors. They must share their settings."""
    questions = [(model, authors) for model, authors in uses if isinstance(model, LanguageModel)]
    if not questions:
        return Usage({}, [])
    requests: dict[str, Request] = {}
    keys = [_add_requests(model, authors, requests) for model, authors in questions]
    first_model, first_authors = questions[0]
    replies = _replies(first_model, requests, first_authors.tokens.cache, progress)

    refused = set[int]()
    for (model, authors), key_of in zip(questions, keys, strict=True):
        model.take_replies({author: replies[key].text if key else "" for author, key in key_of.items()})
        refused.update(authors.rows[model.unanswered(authors)].tolist())
    return _usage(first_model, list(replies.values()), len(refused))


def _add_requests(model: LanguageModel, authors: Authors, into: dict[str, Request]) -> dict[int, str | None]:
    """Returns the key of each author's request. Nothing is asked about an author without text."""
    keys: dict[int, str | None] = dict.fromkeys(authors.rows.tolist())
    for author, text in zip(authors.rows.tolist(), authors.texts(), strict=True):
        if text.strip():
            keys[author] = key = digest(model.address.url.rstrip("/"), model.request(text))
            into[key] = partial(model.request, text)
    return keys


def _replies(model: LanguageModel, requests: dict[str, Request], cache: Cache, progress: Progress) -> dict[str, Reply]:
    replies = {key: reply for key in requests if (reply := cached_reply(key, cache)) is not None}
    new = {key: request for key, request in requests.items() if key not in replies}
    if not new:
        say(f"{model.llm}: 0 requests; all {len(replies):,} replies are in the cache.")
        return replies
    tokens = sum(estimated_tokens(request()["messages"]) for request in new.values())
    written = f" and at most {len(new) * model.max_tokens:,} out" if model.max_tokens else ""
    cached = f" {len(replies):,} more replies are in the cache." if replies else ""
    say(f"{model.llm}: {len(new):,} requests to {model.url}, about {tokens:,} tokens in{written}.{cached}")
    with closing(Server(model.address, model.timeout, model.retries)) as server:
        return replies | fetch(new, server, model.concurrency, cache, progress)


def _usage(model: LanguageModel, replies: list[Reply], refusals: int) -> Usage:
    metrics: dict[str, float] = {"refusals": refusals, "requests": len(replies)}
    counts = {
        "tokens/prompt": [reply.prompt_tokens for reply in replies],
        "tokens/completion": [reply.completion_tokens for reply in replies],
    }
    metrics |= {name: sum(tokens) for name, tokens in counts.items() if UNCOUNTED not in tokens}
    notes = [f"{model.llm} may have seen a public corpus, with its labels, when it was trained"]
    if cut_off := sum(reply.is_cut_off for reply in replies):
        notes.append(f"{cut_off:,} of the {len(replies):,} replies of {model.llm} were cut off; see model.max_tokens")
    return Usage(metrics, notes)
