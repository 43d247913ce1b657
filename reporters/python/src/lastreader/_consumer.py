import weakref
from collections.abc import Callable, Hashable
from typing import Any, Protocol, TypeAlias, TypeVar, Unpack

import confluent_kafka
from confluent_kafka import Message, TopicPartition

from lastreader._options import Options
from lastreader._reporter import Reporter

T = TypeVar("T")
Callback: TypeAlias = Callable[[Any, list[TopicPartition]], None]


class Trace(Protocol):
    def __call__(self, message: Message, data: T, kind: Hashable = None) -> T:
        """Returns the decoded message `data`, or a copy that records what is touched. Use only what it returns.

        `kind` is the event type, needed only when it is not in a usual top-level key.
        """


class Consumer(confluent_kafka.Consumer):
    """A confluent-kafka consumer that reports its usage. It follows the assignment, so polling costs nothing more."""

    def __init__(self, config: dict[str, Any], **options: Unpack[Options]) -> None:
        super().__init__(config)
        self._reporter = Reporter(config["group.id"], **options)
        self.trace: Trace = self._reporter._sample
        weakref.finalize(self, self._reporter.close)

    def subscribe(
        self,
        topics: list[str],
        on_assign: Callback | None = None,
        on_revoke: Callback | None = None,
        on_lost: Callback | None = None,
    ) -> None:
        super().subscribe(
            topics,
            on_assign=_following(True, on_assign),
            on_revoke=_following(False, on_revoke),
            on_lost=_following(False, on_lost or on_revoke),
        )
        for topic in topics:
            if not topic.startswith("^"):
                self._reporter.stand_by(topic)

    def assign(self, partitions: list[TopicPartition]) -> None:
        super().assign(partitions)
        self._reporter.revoke_all()
        self._follow(partitions, True)

    def unassign(self) -> None:
        super().unassign()
        self._reporter.revoke_all()

    def incremental_assign(self, partitions: list[TopicPartition]) -> None:
        super().incremental_assign(partitions)
        self._follow(partitions, True)

    def incremental_unassign(self, partitions: list[TopicPartition]) -> None:
        super().incremental_unassign(partitions)
        self._follow(partitions, False)

    def close(self) -> None:
        try:
            super().close()
        finally:
            self._reporter.close()

    def __enter__(self) -> "Consumer":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _follow(self, partitions: list[TopicPartition], assigned: bool) -> None:
        for partition in partitions:
            self._reporter.set_assigned(partition.topic, partition.partition, assigned)


def _following(assigned: bool, then: Callback | None) -> Callback:
    def callback(consumer: Consumer, partitions: list[TopicPartition]) -> None:
        consumer._follow(partitions, assigned)
        if then:
            then(consumer, partitions)

    return callback
