import json

import pytest
from confluent_kafka import Producer, TopicPartition
from conftest import fixture
from pydantic import BaseModel

from lastreader import Consumer, Reporter
from lastreader._partitions import Partitions


class Price(BaseModel):
    net: float


@pytest.mark.parametrize("steps", fixture("partitions.json").values(), ids=fixture("partitions.json"))
def test_shared_partitions(steps):
    partitions = Partitions()
    for step in steps:
        for partition in step.get("saw", []):
            partitions.saw(partition)
        for partition in step.get("assigned", []) + step.get("revoked", []):
            partitions.set_assigned(partition, "assigned" in step)
        if "report" in step:
            reports = []

            def send(sent, reports=reports, step=step):
                reports.append(sent)
                return "fails" not in step

            partitions.report(step["report"] == "heartbeat", send)
            assert reports == ([] if step["names"] is None else [step["names"]])


def test_reports_news_at_once_and_again_on_close(service):
    reporter = Reporter("sms", model={"orders": Price}, fallbacks="net", versions=[2], release="1.2")
    reporter.saw("orders", 3)
    report = service.next()
    assert report.pop("instance")
    assert report == {
        **{"path": "/api/v1/usage", "authorization": "Bearer secret", "status": 200},
        **{"group": "sms", "topic": "orders", "source": "typed", "release": "1.2", "partitions": [3]},
        **{"reads": ["net"], "requires": ["net"], "fallbacks": ["net"], "versions": ["2"]},
    }
    reporter.saw("orders", 4)
    assert service.next()["partitions"] == [3, 4]
    reporter.close()
    assert service.next()["partitions"] == [3, 4]


def test_standbys_report_their_models_under_one_process_name(service):
    with Consumer({"group.id": "sms"}, model={"orders": Price}, heartbeat=0.01) as consumer:
        consumer.subscribe(["traced", "orders"])
        first = service.next()
        assert (first["topic"], first["partitions"], first["reads"]) == ("orders", [], ["net"])
    reporter = Reporter("email", model=Price)
    reporter.saw("orders", 0)
    assert service.next(group="email")["instance"].startswith(first["instance"].split()[0] + " (reporter ")
    reporter.close()


def test_a_type_that_pydantic_refuses_reads_everything(service):
    reporter = Reporter("sms", model=Partitions)
    reporter.saw("orders", 0)
    assert service.next()["reads"] == ["*"]
    reporter.close()


def test_keeps_reads_through_failures_with_one_warning_and_no_redirect(service, caplog):
    service.status = 302
    reporter = Reporter("sms", heartbeat=0.01)
    reporter.set_assigned("orders", 0, True)
    reporter.trace("orders", 0, {"id": 1})["id"]
    assert [service.next()["path"] for _ in range(4)] == ["/api/v1/usage"] * 4
    service.status = 200
    assert "id" in service.next(status=200)["reads"]
    service.next(reads=[])
    reporter.close()
    assert caplog.messages == ["could not report usage, and will keep trying: HTTP 302 refused Bearer [token]"]


@pytest.mark.parametrize("strategy", ["range", "cooperative-sticky"])
def test_a_consumer_follows_its_assignment_and_keeps_the_callbacks(service, strategy):
    producer = Producer({"test.mock.num.brokers": 1})
    producer.produce("orders", b'{"id": 1, "amount": 2}')
    assert producer.flush(60) == 0
    metadata = producer.list_topics("orders", 60)
    broker, partitions = metadata.brokers[1], sorted(metadata.topics["orders"].partitions)
    config = {
        "bootstrap.servers": f"{broker.host}:{broker.port}",
        "group.id": "sms",
        "auto.offset.reset": "earliest",
        "partition.assignment.strategy": strategy,
    }
    calls = []
    with Consumer(config) as consumer:
        consumer.subscribe(["orders"], lambda *_: calls.append("assign"), lambda *_: calls.append("revoke"))
        message = consumer.poll(60)
        assert "reads" not in service.next(partitions=partitions)
        assert consumer.trace(message, json.loads(message.value()))["amount"] == 2
        service.next(source="traced", reads=["amount"], partitions=partitions)
    assert calls == ["assign", "revoke"]

    with Consumer(config, model=Price, heartbeat=0.01) as consumer:
        consumer.assign([TopicPartition("orders", 0)])
        service.next(source="typed", partitions=[0])
        consumer.assign([TopicPartition("orders", 1)])
        service.next(source="typed", partitions=[1])
