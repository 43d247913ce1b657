import atexit
import itertools
import os
import secrets
import socket
import threading
import time
from collections.abc import Callable, Hashable
from functools import cached_property, partial
from typing import Any, TypeVar, Unpack, cast

from lastreader import _options, _typed
from lastreader._client import TIMEOUT, Client
from lastreader._options import Options, log
from lastreader._partitions import Partitions
from lastreader._tracer import Tracer, sampler

T = TypeVar("T")

_GATHER_SECONDS = 0.2
_RETRY_SECONDS = 5
# A restarted container has the same host name and process id.
_RANDOM = secrets.token_hex(4)
_numbers = itertools.count(1)


def _new_instance() -> str:
    """Numbers one process's reporters, which the service then keeps side by side."""
    process = f"{socket.gethostname()}-{os.getpid()}-{_RANDOM}"
    return process if (number := next(_numbers)) == 1 else f"{process} (reporter {number})"


class Topic:
    def __init__(self, name: str, options: Options, heartbeat: float, on_news: Callable[[], None]) -> None:
        self.name = name
        self.model = _options.for_topic(options.get("model"), name)
        self.partitions = Partitions()
        maps = _options.names(options, "maps", name)
        self.tracer = Tracer(heartbeat, maps, options.get("trust_native", False), on_news)

    def topic(self) -> str:
        return self.name

    def usage(self, with_glances: bool) -> dict[str, Any]:
        if self.model is not None:
            return {"source": "typed", **self._typed_usage}
        reads = self.tracer.unsent(with_glances)
        return {"source": "traced"} if reads is None else {"source": "traced", "reads": reads}

    @cached_property
    def _typed_usage(self) -> dict[str, Any]:
        try:
            return _typed.describe(self.model)
        except Exception as error:
            log.warning("could not list the fields of %r, so the whole message counts as read: %s", self.model, error)
            return {"reads": ["*"]}


class Reporter:
    """Reports one consumer's usage from a background thread. With confluent-kafka, `Consumer` is simpler."""

    def __init__(self, group: str, **options: Unpack[Options]) -> None:
        self._options = options
        self._heartbeat = _options.heartbeat(options)
        self._client = Client(options)
        self._identity = {
            "group": group,
            "instance": _new_instance(),
            "cluster": _options.text(options, "cluster"),
            "release": _options.text(options, "release"),
        }
        self._topics: dict[str, Topic] = {}
        self._sample = sampler(lambda topic: self._topic(topic).tracer)
        self._news, self._stop, self._done = threading.Event(), threading.Event(), threading.Event()
        threading.Thread(target=self._run, name="lastreader-reporter", daemon=True).start()
        atexit.register(self.close)

    def saw(self, topic: str, partition: int) -> None:
        """Notes a message's partition. Call this or `trace` for every message."""
        if self._topic(topic).partitions.saw(partition):
            self._news.set()

    def trace(self, topic: str, partition: int, data: T, kind: Hashable = None) -> T:
        """Returns a decoded message, or a copy that records what is touched. Use only what it returns."""
        self.saw(topic, partition)
        return cast(T, self._sample(self._topic(topic), data, kind))

    def stand_by(self, topic: str) -> None:
        """Reports the topic's model even while no partition is assigned, since one may be at any time."""
        self._topic(topic)

    def set_assigned(self, topic: str, partition: int, assigned: bool) -> None:
        """Follows the assignment, so that idle partitions are covered too."""
        if self._topic(topic).partitions.set_assigned(partition, assigned):
            self._news.set()

    def revoke_all(self) -> None:
        for topic in list(self._topics.values()):
            topic.partitions.revoke_all()

    def close(self) -> None:
        """Sends a last report, and waits for it for two seconds at most."""
        if not self._stop.is_set():
            atexit.unregister(self.close)
            self._stop.set()
            self._news.set()
            self._done.wait(TIMEOUT)

    def _topic(self, name: str) -> Topic:
        if known := self._topics.get(name):
            return known
        return self._topics.setdefault(name, Topic(name, self._options, self._heartbeat, self._news.set))

    def _run(self) -> None:
        due = time.monotonic() + self._heartbeat
        while True:
            self._news.wait(due - time.monotonic())
            self._news.clear()
            if self._stop.is_set():
                break
            is_heartbeat = time.monotonic() >= due
            if is_heartbeat:
                due = time.monotonic() + self._heartbeat
            arrived = self._report(is_heartbeat, with_glances=is_heartbeat)
            # The pause gathers a burst of news into one report, and spares a failing service.
            pause = min(self._heartbeat, _GATHER_SECONDS if arrived else _RETRY_SECONDS)
            if self._stop.wait(pause) or not arrived:
                self._news.set()
        self._report(is_heartbeat=False, with_glances=True)
        self._done.set()

    def _report(self, is_heartbeat: bool, with_glances: bool) -> bool:
        arrived = True
        for topic in list(self._topics.values()):
            if is_heartbeat:
                topic.tracer.renew()
            arrived &= topic.partitions.report(is_heartbeat, partial(self._send, topic, with_glances))
        return arrived

    def _send(self, topic: Topic, with_glances: bool, partitions: list[int]) -> bool:
        stated = {
            **self._identity,
            "fallbacks": _options.names(self._options, "fallbacks", topic.name),
            "versions": _options.names(self._options, "versions", topic.name),
            "events": _options.names(self._options, "events", topic.name),
            "strict": self._options.get("strict"),
        }
        report = {key: value for key, value in stated.items() if value}
        usage = topic.usage(with_glances)
        if not partitions and "reads" not in usage:
            return True  # A standby that has traced nothing would only make its group unknown.
        if not self._client.send({**report, "topic": topic.name, "partitions": partitions, **usage}):
            return False
        topic.tracer.sent()
        return True
