import json
import re

# Past these, what lies deeper counts as read whole, which keeps a report acceptable.
MAX_PATHS = 4000
MAX_CHARS = 100_000
MAX_DEPTH = 32

_NEEDS_QUOTES = re.compile(r'\A\$?\Z|[.\[\]"*,\\\s\x00-\x1f\x7f-\x9f]')
_DATA = re.compile(
    r"""
      \A(?![-+]1\Z)[\W_]*\d[\W\d_]*\Z | \d{5}      # a number or an IPv4 address
    | [0-9a-f]{12}                                 # a hash, or the end of a UUID
    | @.*\. | :// | \A[0-9a-f]*:[0-9a-f]*:[0-9a-f:.]*\Z
    | \d{4}-\d\d-\d\d
    | [\ud800-\udfff]
    """,
    re.VERBOSE | re.IGNORECASE | re.DOTALL,
)


def child(path: str, key: str) -> str:
    return _join(path, json.dumps(key, ensure_ascii=False) if _NEEDS_QUOTES.search(key) else key)


def any_child(path: str) -> str:
    return _join(path, "*")


def _join(path: str, segment: str) -> str:
    return f"{path}.{segment}" if path else segment


def leaf(path: str) -> str:
    """A collection whose elements are read whole is itself read whole."""
    while path.endswith(("[]", ".*")):
        path = path[:-2]
    return path or "*"


def is_data(key: str) -> bool:
    """Whether a key looks like an id, an address or a date, and so is a value that must not be sent."""
    if len(key.encode(errors="replace")) > 128 or _DATA.search(key):
        return True
    return any(_is_random(word) for word in re.findall(r"[a-zA-Z0-9]{12,}", key))


def _is_random(word: str) -> bool:
    runs = re.findall(r"[a-z]+|[A-Z]+|[0-9]+", word)
    return sum(run.isdigit() for run in runs) >= 3 or (len(word) >= 14 and len(runs) * 5 >= len(word) * 3)
