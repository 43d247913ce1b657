"""Consumes orders and reports what it reads. Usage: consumer.py BROKERS TOPIC GROUP old|new"""

import json
import signal
import sys
from typing import Any

import lastreader


def old(order: dict[str, Any]) -> str:
    return f"{order['id']}: {order['amount']}"


def new(order: dict[str, Any]) -> str:
    return f"{order['id']}: {order['money']['value']} {order['money']['currency']}"


def main(brokers: str, topic: str, group: str, release: str) -> None:
    describe = {"old": old, "new": new}[release]
    signals: list[int] = []
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda number, _: signals.append(number))

    config = {
        "bootstrap.servers": brokers,
        "group.id": group,
        "auto.offset.reset": "earliest",
        "auto.commit.interval.ms": 200,
    }
    with lastreader.Consumer(config, release=release) as consumer:
        consumer.subscribe([topic])
        while not signals:
            if (message := consumer.poll(0.2)) is None:
                continue
            if message.error():
                print(message.error(), file=sys.stderr)
                continue
            try:
                order = consumer.trace(message, json.loads(message.value() or b""))
                print(describe(order), flush=True)
            except (KeyError, TypeError, ValueError) as error:
                print(f"skipped offset {message.offset()}: {error!r}", file=sys.stderr)


if __name__ == "__main__":
    if len(sys.argv) != 5 or sys.argv[4] not in ("old", "new"):
        sys.exit("usage: consumer.py BROKERS TOPIC GROUP old|new")
    main(*sys.argv[1:])
