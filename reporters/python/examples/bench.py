"""Prints the CPU seconds to consume and decode a message, without and with the reporter, one pair a line.

Usage: bench.py typed|traced BROKERS TOPIC MESSAGES PAIRS
"""

import json
import sys
import time
from typing import Any

import confluent_kafka
from pydantic import BaseModel

import lastreader


class Money(BaseModel):
    value: float
    currency: str


class Item(BaseModel):
    sku: str
    quantity: int


class Order(BaseModel):
    id: str
    money: Money
    items: list[Item]


def typed(consumer: Any, messages: int) -> None:
    for _ in range(messages):
        Order.model_validate_json(consumer.poll().value())


def traced(consumer: Any, messages: int) -> None:
    is_reported = isinstance(consumer, lastreader.Consumer)
    for _ in range(messages):
        message = consumer.poll()
        order = json.loads(message.value())
        if is_reported:
            order = consumer.trace(message, order)
        _ = order["id"], order["money"]["value"], order["money"]["currency"]
        for item in order["items"]:
            _ = item["sku"], item["quantity"]


def main(mode: str, brokers: str, topic: str, messages: str, pairs: str) -> None:
    config = {
        "bootstrap.servers": brokers,
        "group.id": "bench",
        "enable.auto.commit": False,
        "fetch.queue.backoff.ms": 1,
    }
    consumers = [
        confluent_kafka.Consumer(config),
        lastreader.Consumer(config, model=Order if mode == "typed" else None),
    ]
    for pair in range(int(pairs)):
        seconds = [0.0, 0.0]
        for index in (pair % 2, 1 - pair % 2):
            start = time.process_time()
            consumers[index].assign([confluent_kafka.TopicPartition(topic, 0, 0)])
            {"typed": typed, "traced": traced}[mode](consumers[index], int(messages))
            consumers[index].unassign()
            seconds[index] = (time.process_time() - start) / int(messages)
        print(*seconds)
    for consumer in consumers:
        consumer.close()


if __name__ == "__main__":
    main(*sys.argv[1:])
