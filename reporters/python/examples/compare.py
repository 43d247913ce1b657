"""Fills a topic, runs each language's benchmark against a listener that takes every report, and prints the ratios.

Usage: compare.py BROKERS MESSAGES PAIRS NAME=COMMAND...
"""

import os
import secrets
import shlex
import statistics
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

from confluent_kafka import Producer
from confluent_kafka.admin import AdminClient
from confluent_kafka.cimpl import NewTopic

reports: list[bytes] = []


class Listener(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        reports.append(self.rfile.read(int(self.headers["Content-Length"])))
        self.send_response_only(204)
        self.end_headers()


def fill(brokers: str, topic: str, messages: int) -> None:
    order = (Path(__file__).parents[2] / "fixtures/order.json").read_bytes().strip()
    producer = Producer({"bootstrap.servers": brokers, "queue.buffering.max.messages": messages})
    for _ in range(messages):
        producer.produce(topic, order)
    if producer.flush(120):
        sys.exit("could not fill the topic")


def measure(name: str, command: list[str], server: str) -> None:
    reports.clear()
    output = subprocess.check_output(command, env={**os.environ, "LASTREADER_SERVER": server}, text=True)
    if not any(b"money.value" in report.lower() for report in reports):
        sys.exit(f"{name} reported nothing")
    pairs = [[float(seconds) for seconds in line.split()] for line in output.splitlines()]
    low, median, high = statistics.quantiles((reported / plain for plain, reported in pairs), n=4)
    plain = statistics.median(plain for plain, _ in pairs)
    print(f"{name:14} {median:6.3f}   {low:.3f} to {high:.3f}   {plain * 1e6:.2f}", flush=True)


def main(brokers: str, messages: str, pairs: str, *benchmarks: str) -> None:
    listener = HTTPServer(("127.0.0.1", 0), Listener)
    threading.Thread(target=listener.serve_forever, daemon=True).start()
    topic = f"bench-{secrets.token_hex(4)}"
    admin = AdminClient({"bootstrap.servers": brokers})
    admin.create_topics([NewTopic(topic, 1)])[topic].result()
    try:
        fill(brokers, topic, int(messages))
        print("reporter        ratio   quartiles        µs a message without")
        for benchmark in benchmarks:
            name, command = benchmark.split("=", 1)
            arguments = [*shlex.split(command), brokers, topic, messages, pairs]
            measure(name, arguments, f"http://127.0.0.1:{listener.server_port}")
    finally:
        admin.delete_topics([topic])[topic].result()


if __name__ == "__main__":
    main(*sys.argv[1:])
