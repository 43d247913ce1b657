"""Writes messages with Confluent's own serializers: serialize.py CASE REGISTRY TOPIC.

Prints one JSON object a message, with its value and headers in hexadecimal.
"""

import json
import sys

from confluent_kafka.schema_registry import (
    Schema,
    SchemaReference,
    SchemaRegistryClient,
    header_schema_id_serializer,
    topic_record_subject_name_strategy,
)
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.schema_registry.json_schema import JSONSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufSerializer
from confluent_kafka.serialization import MessageField, SerializationContext
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

case, url, topic = sys.argv[1:]
registry = SchemaRegistryClient.new_client({"url": url})
Field = descriptor_pb2.FieldDescriptorProto


def write(serializer, value):
    context = SerializationContext(topic, MessageField.VALUE, [])
    encoded = serializer(value, context)
    print(
        json.dumps(
            {
                "value": encoded.hex(),
                "headers": {name: data.hex() for name, data in context.headers},
            }
        )
    )


def record(name, **fields):
    listed = [
        {"name": key, **(spec if isinstance(spec, dict) else {"type": spec})}
        for key, spec in fields.items()
    ]
    # The topic makes each schema a new one to a registry that tests share.
    return json.dumps(
        {
            "type": "record",
            "name": name,
            "namespace": "shop",
            "doc": topic,
            "fields": listed,
        }
    )


def avro():
    """Version 1 has `amount`, version 2 also `money`, and version 3 only `money`."""
    money = Schema(record("Money", value="long", currency="string"), "AVRO")
    registry.register_schema(f"{topic}/money", money)
    references = [SchemaReference("shop.Money", f"{topic}/money", 1)]
    amount = {"type": ["null", "double"], "default": None, "deprecated": True}
    new = {"type": ["null", "shop.Money"], "default": None}
    euros = {"value": 250, "currency": "EUR"}
    write(
        AvroSerializer(registry, record("Order", id="long", amount=amount)),
        {"id": 1, "amount": 2.5},
    )
    both = Schema(
        record("Order", id="long", amount=amount, money=new), "AVRO", references
    )
    write(AvroSerializer(registry, both), {"id": 2, "amount": 2.5, "money": euros})
    last = Schema(record("Order", id="long", money=new), "AVRO", references)
    write(AvroSerializer(registry, last), {"id": 3, "money": euros})


def several_types():
    conf = {"subject.name.strategy": topic_record_subject_name_strategy}
    write(
        AvroSerializer(registry, record("Made", sku="string"), conf=conf), {"sku": "a"}
    )
    write(
        AvroSerializer(registry, record("Paid", cents="int"), conf=conf), {"cents": 5}
    )


def protobuf(conf=None):
    """`Order` holds a `Money` from another file, and `Refund.Line` is nested in the second message."""
    pool = descriptor_pool.DescriptorPool()
    money = descriptor_pb2.FileDescriptorProto(
        name=f"{topic}/money.proto", package="shop", syntax="proto3"
    )
    money.message_type.add(name="Money").field.add(
        name="value", number=1, type=Field.TYPE_INT64
    )
    events = descriptor_pb2.FileDescriptorProto(
        name=f"{topic}.proto", package="shop", syntax="proto3"
    )
    events.dependency.append(money.name)
    order = events.message_type.add(name="Order")
    order.field.add(
        name="gift", number=1, type=Field.TYPE_BOOL
    ).options.deprecated = True
    order.field.add(
        name="money", number=2, type=Field.TYPE_MESSAGE, type_name=".shop.Money"
    )
    line = events.message_type.add(name="Refund").nested_type.add(name="Line")
    line.field.add(name="sku", number=1, type=Field.TYPE_STRING)
    pool.Add(money)
    pool.Add(events)
    for name, fields in [
        ("shop.Order", {"money": {"value": 3}}),
        ("shop.Refund.Line", {"sku": "a"}),
    ]:
        kind = message_factory.GetMessageClass(pool.FindMessageTypeByName(name))
        write(ProtobufSerializer(kind, registry, conf), kind(**fields))


def renamed():
    """Field 2 is `fax` in version 1, and `old_fax` in version 2."""
    for name in ["fax", "old_fax"]:
        file = descriptor_pb2.FileDescriptorProto(
            name=f"{topic}.proto", package="shop", syntax="proto3"
        )
        order = file.message_type.add(name="Order")
        order.field.add(name="id", number=1, type=Field.TYPE_STRING)
        order.field.add(name=name, number=2, type=Field.TYPE_STRING)
        pool = descriptor_pool.DescriptorPool()
        pool.Add(file)
        kind = message_factory.GetMessageClass(pool.FindMessageTypeByName("shop.Order"))
        write(ProtobufSerializer(kind, registry), kind(**{name: "1"}))


def json_schema():
    properties = {
        "id": {"type": "integer"},
        "fax": {"type": "string", "deprecated": True},
    }
    schema = {
        "title": "Contact",
        "description": topic,
        "type": "object",
        "properties": properties,
    }
    write(JSONSerializer(json.dumps(schema), registry), {"id": 1})


def in_headers():
    """Also prints what a registry with GUIDs would answer, by path."""
    protobuf({"schema.id.serializer": header_schema_id_serializer})
    answers = {}
    for subject in registry.get_subjects():
        found = registry.get_latest_version(subject)
        document = found.schema.to_dict()
        answers[f"/schemas/guids/{found.guid}"] = document
        answers[f"/schemas/guids/{found.guid}/ids"] = [
            {"context": ".", "id": found.schema_id}
        ]
        answers[f"/schemas/ids/{found.schema_id}/versions"] = [
            {"subject": subject, "version": found.version}
        ]
        answers[f"/subjects/{subject.replace('/', '%2F')}/versions/{found.version}"] = (
            document
        )
    print(json.dumps({"answers": answers}))


CASES = {
    function.__name__: function
    for function in [avro, several_types, protobuf, renamed, json_schema, in_headers]
}
CASES[case]()
