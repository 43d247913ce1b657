import logging
import os
import re
from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypeAlias, TypedDict

log = logging.getLogger("lastreader")

Names: TypeAlias = Sequence[str | int] | Mapping[str, Sequence[str | int]]

_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}


class Options(TypedDict, total=False):
    """A reporter's settings. `model` and the lists may be given per topic, in a dict."""

    model: Any
    """The type that pydantic validates messages into. A topic with none is traced."""
    fallbacks: Names
    """Paths that the code uses only when their replacement is missing."""
    versions: Names
    events: Names
    maps: Names
    """Paths of traced objects whose keys are data, though they look like names."""
    strict: bool
    trust_native: bool
    """Promises that traced messages never reach a serializer such as orjson, whose reads cannot be seen."""
    server: str
    token: str
    cluster: str
    release: str
    heartbeat: float
    """In seconds."""


def text(options: Options, name: Literal["server", "token", "cluster", "release"]) -> str:
    return str(options.get(name) or os.environ.get(f"LASTREADER_{name.upper()}", "")).strip()


def for_topic(value: Any, topic: str) -> Any:
    return value.get(topic) if isinstance(value, Mapping) else value


def names(options: Options, name: Literal["fallbacks", "versions", "events", "maps"], topic: str) -> list[str]:
    value = for_topic(options.get(name), topic) or []
    return [str(item) for item in ([value] if isinstance(value, str | int) else value)]


def heartbeat(options: Options) -> float:
    if options.get("heartbeat", 0) > 0:
        return options["heartbeat"]
    setting = os.environ.get("LASTREADER_HEARTBEAT", "").strip() or "30s"
    if parts := re.fullmatch(r"([1-9]\d{0,5})(ms|s|m|h)", setting):
        return int(parts[1]) * _SECONDS[parts[2]]
    log.warning("LASTREADER_HEARTBEAT %r is not a duration such as 30s; using 30s", setting)
    return 30
