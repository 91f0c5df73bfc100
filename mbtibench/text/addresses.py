"""Patterns for links, e-mail addresses and handles, in RE2's syntax. Each version of the mask has its own."""

from typing import NamedTuple

# Scripts that put no space between an address and the next word. A change to one of them ends the address.
_UNSPACED_SCRIPTS = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\x{30fc}"
_UNSPACED = f"[{_UNSPACED_SCRIPTS}]"
_SPACED = rf"(?:[^\PL{_UNSPACED_SCRIPTS}]|[\pM\pN_])"
_AT = r"[@\x{ff20}]"
_DOMAIN_PART = f"(?:{_SPACED}|-)+"
_MAIL_DOMAIN = rf"(?:(?:{_DOMAIN_PART}|{_UNSPACED}{{1,12}})\.)+(?:{_DOMAIN_PART}|{_UNSPACED}{{2,3}})"
_HANDLE = rf"{_SPACED}+(?:\.{_DOMAIN_PART})*|{_UNSPACED}(?:{_UNSPACED}|{_SPACED}|-){{0,19}}"
_MAIL_OR_HANDLE = rf"{_UNSPACED}{{1,4}}{_AT}{_MAIL_DOMAIN}|(?:{_SPACED}|[.+-])*{_AT}(?:{_MAIL_DOMAIN}|{_HANDLE})"

# "fine.It" and "so.me" lack only a space, so an ending that is also a word needs a path after it.
_ENDINGS = (
    "(?i:com|org|edu|gov)|net|info|biz|io|xyz"
    "|au|br|ca|ch|cn|cz|de|eu|fm|fr|gg|hk|jp|kr|ly|mx|nl|nz|pl|ru|tv|tw|ua|uk|vn"
)
_WORD_ENDINGS = (
    "ai|am|app|ar|at|be|blog|by|cc|co|dev|dk|ee|es|fi|gl|gr|hu|id|ie|il|im|in|ir|is|it|link|me|ms|my|no|online|page|ph"
    "|pt|ro|se|sg|sh|site|social|th|to|tr|us|za"
)
_ENDING = rf"\.(?:(?:(?:{_ENDINGS})(?:\.[a-z]{{2}})?\b|рф)(?::\d+)?(?:/\S*|\?\w+=\S*)?|(?:{_WORD_ENDINGS})/\S+)"
_LINK = rf"(?i:(?:https?|ftp)://|www\.)\S*|{_DOMAIN_PART}(?:\.{_DOMAIN_PART})*{_ENDING}"
_REDDIT_USER = r"/?\bu/[\w-]{3,}"


class Addresses(NamedTuple):
    hint: str  # a quick test that every chunk with an address passes
    pattern: str


BY_VERSION = {
    1: Addresses("@|://|(?i:www)", r"(?i:https?://|www\.)\S*|[A-Za-z0-9._+-]*@[A-Za-z0-9_]+(?:\.[A-Za-z0-9-]+)*"),
    2: Addresses(f"{_AT}|://|(?i:www)|u/|{_ENDING}", f"{_MAIL_OR_HANDLE}|{_LINK}|{_REDDIT_USER}"),
}
