import json
import re

# Past these, what lies deeper counts as read whole, which keeps a report acceptable.
MAX_PATHS = 4000
MAX_CHARS = 100_000
MAX_DEPTH = 32

_NEEDS_QUOTES = re.compile(r'\A\$?\Z|[.\[\]"*,\\\s\x00-\x1f\x7f-\x9f]')
_DATA = re.compile(
    r"""
      \A[-+]?\d+\Z | \d{5}
    | [0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12} | [0-9a-f]{16}
    | @.*\. | ://
    | \d{1,3}(\.\d{1,3}){3} | \A[0-9a-f]*:[0-9a-f]*:[0-9a-f:]*\Z
    | \d{4}[-/.]\d{1,2} | \d{1,2}[-/.]\d{4}
    | [\ud800-\udfff]
    """,
    re.VERBOSE | re.IGNORECASE | re.DOTALL,
)
_TOKEN = re.compile(r"(?=.*[a-z])(?=.*[A-Z])(?=(.*\d){2})[\w+/=-]{16,}")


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
    return len(key.encode(errors="replace")) > 128 or bool(_DATA.search(key) or _TOKEN.fullmatch(key))
