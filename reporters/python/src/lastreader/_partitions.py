import threading
from collections.abc import Callable


class Partitions:
    """Tracks which of a topic's partitions the next report must name."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._consumed: set[int] = set()  # since the last heartbeat that arrived
        self._named: set[int] = set()  # by the last report
        self._assigned: set[int] = set()

    def saw(self, partition: int) -> bool:
        """Returns whether the service should hear of the partition at once."""
        if partition in self._consumed or partition < 0:
            return False
        with self._lock:
            self._consumed.add(partition)
            return partition not in self._named

    def set_assigned(self, partition: int, assigned: bool) -> bool:
        with self._lock:
            if assigned and partition >= 0:
                self._assigned.add(partition)
            else:
                self._assigned.discard(partition)
        return self.saw(partition)

    def revoke_all(self) -> None:
        with self._lock:
            self._consumed |= self._assigned
            self._assigned.clear()

    def report(self, heartbeat: bool, send: Callable[[list[int]], bool]) -> bool:
        """Calls `send` on a heartbeat, which alone drops partitions, or else if there are any to name."""
        with self._lock:
            names = self._consumed | self._assigned
            if heartbeat:
                self._consumed = set()
            else:
                names |= self._named
            self._named = names
        if not (names or heartbeat) or send(sorted(names)):
            return True
        with self._lock:
            self._consumed |= names
        return False
