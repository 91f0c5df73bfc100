"""Sends one request to the user's server, and to nowhere else."""

import json
import os
import random
import re
from dataclasses import dataclass
from itertools import count
from threading import Event
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from mbtibench.core.errors import UserError

CONNECT_SECONDS = 10
FIRST_WAIT, LONGEST_WAIT = 0.5, 120  # seconds
RETRIES_OF_A_FAULT = 2  # a server that keeps failing is down, while a limit passes
UNCOUNTED = -1  # in place of tokens that the server does not report
_DECLINED = ("content_filter", "content_policy_violation", "invalid_prompt")
_UNSAFE = re.compile(r"[@?#\s\x00-\x1f]")  # in a URL
_REMEDIES = {
    400: "if the text is too long for this model, lower model.max_characters or model.examples",
    404: "check model.llm, and model.url, which usually ends in /v1",
    429: "lower model.concurrency, or raise model.retries",
}


class Reply(NamedTuple):
    text: str  # empty if the server declined
    prompt_tokens: int = 0
    completion_tokens: int = 0
    is_cut_off: bool = False


@dataclass(frozen=True)
class Address:
    """Where posts go, and the variable that holds the key."""

    url: str
    key_env: str | None = None

    def __post_init__(self) -> None:
        """Runs store both, so neither may hold a secret. Nor do these errors repeat them."""
        if not _is_plain_url(self.url):
            raise UserError(
                "model.url must look like http://127.0.0.1:8000/v1, with no user, password or query; "
                "a key goes in the variable that model.key_env names"
            )
        if self.key_env is not None and not re.fullmatch(r"[A-Za-z_]\w*", self.key_env, re.ASCII):
            raise UserError("model.key_env takes the name of an environment variable, and not the key itself")

    def key(self) -> str | None:
        """Raises a UserError if the variable holds none."""
        if self.key_env is None:
            return None
        key = os.environ.get(self.key_env, "").strip()
        if not re.fullmatch(r"[!-~]+", key):
            raise UserError("the variable that model.key_env names is not set, or holds something other than a key")
        return key


class Server:
    """A connection that several threads may share."""

    def __init__(self, address: Address, timeout: float, retries: int) -> None:
        import openai

        self._url, self._key, self._retries = address.url, address.key(), retries
        self.stopped = Event()  # ends every wait for a retry
        # A redirect, or a proxy from the environment, would take the posts elsewhere.
        transport = openai.DefaultHttpxClient(
            follow_redirects=False, trust_env=False, event_hooks={"request": [self._set_headers]}
        )
        self._client = openai.OpenAI(
            base_url=address.url,
            api_key="unused",
            timeout=openai.Timeout(timeout, connect=CONNECT_SECONDS),
            max_retries=0,  # its own retries would also wait for a server that is down
            http_client=transport,
        )

    def close(self) -> None:
        self._client.close()

    def ask(self, request: dict[str, Any]) -> Reply:
        """Retries after a limit or a passing fault. Raises a UserError with the cause of any other failure."""
        import openai

        for attempt in count():
            try:
                return self._reply_in(self._client.post("/chat/completions", body=request, cast_to=str))
            except openai.APIError as error:
                if error.code in _DECLINED:
                    return Reply("")
                if attempt >= self._retries_after(error) or self.stopped.wait(_seconds_to_wait(error, attempt)):
                    raise UserError(self._cause(error)) from None
        raise AssertionError("the count has no end")

    def _set_headers(self, request: Any) -> None:
        """In place of the client's, which it fills from OPENAI_ variables that are meant for another server."""
        request.headers.clear()
        request.headers.update({"Host": request.url.netloc.decode(), "User-Agent": "mbtibench"})
        request.headers.update({"Content-Type": "application/json", "Content-Length": str(len(request.content))})
        if self._key:
            request.headers["Authorization"] = f"Bearer {self._key}"

    def _reply_in(self, body: str) -> Reply:
        try:
            completion = json.loads(body)
            choice, usage = completion["choices"][0], completion.get("usage") or {}
            content = choice["message"].get("content") or ""
            text = content if isinstance(content, str) else "".join(part.get("text", "") for part in content)
            tokens = [usage.get(name) for name in ("prompt_tokens", "completion_tokens")]
            read, written = (UNCOUNTED if number is None else int(number) for number in tokens)
            return Reply(self._without_key(text), read, written, choice.get("finish_reason") == "length")
        except (ValueError, LookupError, TypeError, AttributeError):
            raise UserError(f"{self._url} sent no chat completion; check model.url: {self._quoted(body)}") from None

    def _retries_after(self, error: Any) -> int:
        status = getattr(error, "status_code", None)
        if status == 429 and error.code != "insufficient_quota":
            return self._retries
        was_dropped = type(error.__cause__).__name__ in ("RemoteProtocolError", "ReadError", "WriteError")
        is_fault = status is not None and (status == 408 or status >= 500)
        return min(self._retries, RETRIES_OF_A_FAULT) if was_dropped or is_fault else 0

    def _cause(self, error: Any) -> str:
        status = getattr(error, "status_code", None)
        if status is None and type(error.__cause__).__name__ == "ReadTimeout":
            return f"{self._url} did not answer in time; raise model.timeout, or lower model.concurrency"
        if status is None:
            return f"cannot reach {self._url} ({self._without_key(str(error.__cause__ or error))}); is the server up?"
        if 300 <= status < 400:
            return f"{self._url} redirects (HTTP {status}), and posts go only where model.url says; set it to the end"
        problem, remedy = "answered with an error", _REMEDIES.get(status)
        if status in (401, 403):
            problem = "rejected the key" if self._key else "wants a key"
            remedy = "model.key_env names the variable that holds it"
        elif error.code == "insufficient_quota":
            problem, remedy = "says that the quota is used up", None
        advice = f"; {remedy}" if remedy else ""
        return f"{self._url} {problem} (HTTP {status}){advice}. It said: {self._quoted(error.response.text)}"

    def _quoted(self, body: str) -> str:
        """A server may echo posts. In quotation marks, its words are kept out of a stored error."""
        return repr(self._without_key(body)[:300])

    def _without_key(self, text: str) -> str:
        is_secret = self._key is not None and len(self._key) >= 8  # a shorter one may be part of an answer
        return text.replace(str(self._key), "[key]") if is_secret else text


def _is_plain_url(url: str) -> bool:
    try:
        parts = urlsplit(url)
        has_host = bool(parts.hostname) and parts.port != 0
    except ValueError:  # such as a port that is no number
        return False
    return parts.scheme in ("http", "https") and has_host and not _UNSAFE.search(url)


def _seconds_to_wait(error: Any, attempt: int) -> float:
    """What the server asks for, or else twice as long each time, spread so that the threads do not return together."""
    asked = error.response.headers.get("retry-after", "") if hasattr(error, "response") else ""
    if re.fullmatch(r"\d+(\.\d+)?", asked):
        return min(float(asked), LONGEST_WAIT)
    return min(FIRST_WAIT * 2**attempt, LONGEST_WAIT) * random.uniform(0.75, 1)
