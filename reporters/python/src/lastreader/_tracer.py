"""Chooses which of a topic's messages to trace."""

import random
import sys
from collections.abc import Callable, Collection, Hashable
from typing import Any, Protocol

from lastreader._options import log
from lastreader._traced import Tree

# Each heartbeat starts afresh. Every message is traced up to this rate,
ALL_PER_SECOND = 100
# and so are the first few of each shape: its top-level keys and event type.
FIRST_OF_A_SHAPE = 20
# Of the rest, one in this many, at random so that no pattern in the topic can hide a message.
ONE_IN = 1000
MAX_SHAPES = 1000

_EVENT_TYPE_KEYS = ("eventType", "event_type", "type", "@type", "event", "kind", "op")
# These read a dict's storage directly, so a traced dict cannot see them do it.
_NATIVE_SERIALIZERS = ("orjson", "ujson", "rapidjson", "msgspec", "ormsgpack")


class Tracer:
    def __init__(
        self, heartbeat: float, maps: Collection[str], trust_native: bool, on_news: Callable[[], None]
    ) -> None:
        self._tree = Tree(maps, on_news)
        self._random = random.Random()
        self._trust_native = trust_native
        self._warned = False
        self._has_traced = False
        self._unsent: set[str] = set()
        self.event_type_key = _EVENT_TYPE_KEYS[0]
        self._full_allowance = ALL_PER_SECOND * heartbeat
        self.renew()

    def renew(self) -> None:
        self._allowance = self._full_allowance
        self.skips: dict[int, bytearray] = {}
        self._traced: dict[int, int] = {}

    def trace(self, data: Any, shape: int) -> Any:
        """Takes a message that has no skip left, and sets how many of its shape to skip next."""
        if data is None:
            return data
        if shape not in self._traced and len(self._traced) >= MAX_SHAPES:
            if self._allowance <= 0 and self._random.randrange(ONE_IN):
                return data
        else:
            count = self._traced[shape] = self._traced.get(shape, 0) + 1
            if count >= FIRST_OF_A_SHAPE and self._allowance <= 1:
                self.skips[shape] = bytearray(self._random.randrange(2 * ONE_IN - 1))
            if count == 1 and type(data) is dict:
                keys = (key for key in _EVENT_TYPE_KEYS if isinstance(data.get(key), str))
                self.event_type_key = next(keys, self.event_type_key)
        self._allowance -= 1
        self._has_traced = True
        return self._tree.root.wrap(data)

    def unsent(self, with_glances: bool) -> list[str] | None:
        """The paths touched since `sent`; None, which is silence, until a message has been traced."""
        if not self._has_traced:
            return None
        self._unsent.update(self._tree.root.collect(with_glances))
        native = [name for name in _NATIVE_SERIALIZERS if name in sys.modules]
        if native and not self._trust_native:
            self._unsent.add("*")
            if not self._warned:
                self._warned = True
                log.warning(
                    "%s is loaded and its reads cannot be traced, so the whole message counts as read. "
                    "If it never serializes a traced message, pass trust_native=True.",
                    native[0],
                )
        return sorted(self._unsent)

    def sent(self) -> None:
        self._unsent.clear()


class HasTopic(Protocol):
    def topic(self) -> str | None: ...


def sampler(tracer_for: Callable[[str], Tracer]) -> Callable[..., Any]:
    """Returns the function that every message passes through. A skipped message costs this one call."""
    tracers: dict[str | None, Tracer] = {}

    def trace(message: HasTopic, data: Any, kind: Hashable = None) -> Any:
        try:
            tracer = tracers[message.topic()]
        except KeyError:
            tracer = tracers[message.topic()] = tracer_for(message.topic() or "")
        # Only a shape's hash is kept, since keys and event types may be data.
        try:
            shape = hash((data.get(tracer.event_type_key), tuple(data), kind))
        except (AttributeError, TypeError):
            shape = 0
        try:
            tracer.skips[shape].pop()
        except LookupError:
            return tracer.trace(data, shape)
        return data

    return trace
