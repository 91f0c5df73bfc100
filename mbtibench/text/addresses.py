"""Patterns for links, e-mail addresses and handles, in RE2's syntax. Each version of the mask has its own."""

from typing import NamedTuple

# As ranges, since RE2 takes 50 ms to compile this with Unicode's own classes.
# Thai, Lao, Myanmar, Khmer, kana, Han and Hangul put no space between an address and the next word.
_UNSPACED_SCRIPTS = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3130-\u318f\u3400-\u9fff\uac00-\ud7a3\U00020000-\U0002ffff"
)
_OTHER_LETTERS = (
    "\u00c0-\u00d6\u00d8-\u00f6\u00f8-\u0dff\u0f00-\u0fff\u10a0-\u10ff\u1200-\u177f\u1d00-\u1fff"
    "\uff10-\uff19\uff21-\uff3a\uff41-\uff5a\U0001d400-\U0001d7ff"
)
_UNSPACED = f"[{_UNSPACED_SCRIPTS}]"
_SPACED = rf"[\w{_OTHER_LETTERS}]"
_NO_LETTER = rf"[^\w{_OTHER_LETTERS}{_UNSPACED_SCRIPTS}]"
_AT = r"[@\x{ff20}]"
_DOMAIN_PART = f"(?:{_SPACED}|-)+"
_MAIL_DOMAIN = rf"(?:(?:{_DOMAIN_PART}|{_UNSPACED}{{1,12}})\.)+(?:{_DOMAIN_PART}|{_UNSPACED}{{2,3}})"
# Where no space or punctuation ends such a handle soon, it is taken to be as long as a Chinese name.
_UNSPACED_HANDLE = rf"{_UNSPACED}(?:{_UNSPACED}|{_SPACED}|-){{0,9}}(?:$|{_NO_LETTER})|{_UNSPACED}{{1,3}}{_SPACED}*"
_HANDLE = rf"{_SPACED}+(?:\.{_DOMAIN_PART})*|{_UNSPACED_HANDLE}"
_MAIL_OR_HANDLE = rf"{_UNSPACED}{{1,4}}{_AT}{_MAIL_DOMAIN}|(?:{_SPACED}|[.+-])*{_AT}(?:{_MAIL_DOMAIN}|{_HANDLE})"

_REST = rf"(?:[/=.]{_UNSPACED}+|[^\s{_UNSPACED_SCRIPTS}])*"
# "fine.It" and "so.me" lack only a space, so an ending that may be a word needs a path after it.
_SURE_ENDINGS = (
    "(?i:com|org|edu|gov)|net|info|biz|io|xyz"
    "|au|br|ca|ch|cn|cz|de|eu|fm|fr|gg|hk|jp|kr|ly|mx|nl|nz|pl|ru|tv|tw|ua|uk|vn"
)
_OTHER_ENDINGS = (
    "(?i:[a-z]{2}|net|info|biz|xyz|app|art|bio|blog|cloud|club|dev|link|live|media|news|online|page|pro|shop|site"
    "|social|space|store|tech|top|website|wiki)|рф|укр|бел|срб|рус"
)
_PATH = rf"(?::\d+)?(?:/{_UNSPACED}*|\?\w+=){_REST}"
_ENDING = rf"\.(?:(?:{_OTHER_ENDINGS}){_PATH}|(?:(?:{_SURE_ENDINGS})(?:\.[a-z]{{2}})?\b|рф)(?:{_PATH})?)"
_LINK = rf"(?i:(?:https?|ftp)://|www\.){_UNSPACED}*{_REST}|{_DOMAIN_PART}(?:\.{_DOMAIN_PART})*{_ENDING}"
_REDDIT_USER = r"/?\bu/[\w-]{3,}"


class Addresses(NamedTuple):
    hint: str  # a quick test that every chunk with an address passes
    pattern: str


BY_VERSION = {
    1: Addresses("@|://|(?i:www)", r"(?i:https?://|www\.)\S*|[A-Za-z0-9._+-]*@[A-Za-z0-9_]+(?:\.[A-Za-z0-9-]+)*"),
    2: Addresses(
        rf"{_AT}|[:u]/|\..*[/=]|(?i:www)|\.(?:{_SURE_ENDINGS}|рф)", f"{_MAIL_OR_HANDLE}|{_LINK}|{_REDDIT_USER}"
    ),
}
