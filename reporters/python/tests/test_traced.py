import copy
import dataclasses
import enum
import functools
import json
import pickle
import sys
import types
from typing import Any

import pytest
from conftest import fixture
from pydantic import BaseModel, TypeAdapter

from lastreader import _paths, _tracer
from lastreader._tracer import Tracer, sampler


def new_tracer(heartbeat=30, maps=(), trust_native=False):
    tracer = Tracer(heartbeat, maps, trust_native, lambda: None)
    tracer.sample = functools.partial(sampler(lambda _: tracer), types.SimpleNamespace(topic=lambda: "orders"))
    return tracer


def reads(use, data=None, **settings):
    """What `use` touches. It must see no difference between the traced message and a plain one."""
    data = data or fixture("order.json")
    tracer = new_tracer(**settings)
    traced = tracer.sample(copy.deepcopy(data))
    result = use(traced)
    paths = tracer.unsent(with_glances=True)
    assert result == use(data)
    return paths


class Key(str, enum.Enum):  # noqa: UP042 - unlike a StrEnum, it prints its label
    AMOUNT = "amount"


def matched(order):
    match order:
        case {"money": {"value": value}}:
            return value


@pytest.mark.parametrize(
    ("use", "expected"),
    [
        (lambda order: order["money"]["value"], ["money.value"]),
        (lambda order: [item["sku"] for item in order["items"]], ["items[].sku"]),
        (lambda order: order["items"][-1].get("price"), ["items[].price"]),
        (lambda order: order["tags"][0], ["tags"]),
        (lambda order: order.get("fax", 1), ["fax"]),
        (lambda order: "fax" in order["customer"], ["customer.fax"]),
        (lambda order: "money" in order and order["money"]["value"], ["money.value"]),
        (lambda order: bool(order["customer"]), ["customer"]),
        (lambda order: order.pop("money")["value"], ["money.value"]),
        (lambda order: order.setdefault("amount", 0), ["amount"]),
        (lambda order: order[Key.AMOUNT], ["amount"]),
        (lambda order: "{note}".format_map(order), ["note"]),
        (matched, ["money.value"]),
        (lambda order: None, ["*"]),
    ],
)
def test_records_what_is_touched(use, expected):
    assert reads(use) == expected


@dataclasses.dataclass
class Holder:
    value: Any


class Envelope(BaseModel):
    value: Any


@pytest.mark.parametrize(
    "use",
    [
        *(list, dict, repr, str, json.dumps, copy.copy, copy.deepcopy),
        lambda money: pickle.loads(pickle.dumps(money)),
        lambda money: json.dumps(money, indent=1),
        lambda money: list(money.values()),
        lambda money: list(reversed(money)),
        lambda money: money.copy(),
        lambda money: money.popitem(),
        lambda money: {**money},
        lambda money: {} | money,
        lambda money: money | {},
        lambda money: {"a": 1} == money,  # noqa: SIM300
        lambda money: (lambda **keys: keys)(**money),
        lambda money: dataclasses.asdict(Holder(money)),
        lambda money: TypeAdapter(dict[str, Any]).validate_python(money),
    ],
)
def test_iterating_copying_or_serializing_reads_all_beneath(use):
    assert "money" in reads(lambda order: (order["money"]["value"], use(order["money"])))


@pytest.mark.parametrize("strict", [False, True])
def test_validating_with_pydantic_is_seen(strict):
    class Model(BaseModel):
        amount: float

    assert {"amount", "*"} & set(reads(lambda order: (order["id"], Model.model_validate(order, strict=strict))))


def test_serializing_with_pydantic_is_seen():
    assert "*" in reads(lambda order: (order["id"], Envelope(value=order).model_dump_json()))


def test_changes_stay_and_missing_keys_raise():
    def change(order):
        mine = {}
        order["mine"] = mine
        order["money"]["value"] = 1
        order["items"].append(2)
        assert order["mine"] is mine
        assert order["money"] is order["money"]
        with pytest.raises(KeyError):
            order["fax"]
        return json.dumps(order)

    assert "*" in reads(change)


def test_a_missing_or_empty_parent_does_not_claim_all_beneath_it():
    tracer = new_tracer()
    for items in ([], [{"sku": 1}], None):
        for item in tracer.sample({"items": items})["items"] or []:
            item["sku"]
        if items == []:
            assert tracer.unsent(with_glances=False) == []
        else:
            assert tracer.unsent(with_glances=True) == ["items[].sku"]
            tracer.sent()
    assert tracer.unsent(with_glances=True) == []


def test_keys_that_are_data_are_not_sent():
    keys = fixture("data_keys.json")
    assert [key for key in keys["names"] if _paths.is_data(key)] == []
    for key in [*keys["data"], "é" * 65, "\ud83d", 7]:
        assert reads(lambda data, key=key: data["by"][key]["net"], {"by": {key: {"net": 1}}}) == ["by.*.net"]
    assert reads(lambda data: data["by"]["ann"]["net"], {"by": {"ann": {"net": 1}}}, maps=["by"]) == ["by.*.net"]


def test_endless_names_do_not_grow_the_tree():
    tracer = new_tracer(heartbeat=1e6)
    for number in range(20_000):
        outer, inner = f"k{number % 100}", f"k{number // 100}"
        tracer.sample({outer: {inner: 1}})[outer][inner]
    paths = tracer.unsent(with_glances=True)
    assert len(paths) <= _paths.MAX_PATHS + 1
    assert "k99" in paths


def traced_count(tracer, messages):
    return sum(tracer.sample(message) is not message for message in messages)


def test_a_quiet_topic_is_traced_in_full_and_a_busy_one_in_part():
    tracer = new_tracer()
    for _ in range(2):
        assert traced_count(tracer, [{"id": 1}] * 3000) == 3000
        assert 50 < traced_count(tracer, [{"id": 1}] * 100_000) < 200
        tracer.renew()


def test_a_rare_shape_or_event_type_is_always_traced():
    tracer = new_tracer()
    traced_count(tracer, [{"type": "created"}] * 10_000)
    assert traced_count(tracer, [{"type": "refunded"}, {"type": "created", "fax": 1}] * 20) == 40
    message = {"type": "created"}
    assert tracer.sample(message, kind="from a header") is not message


def test_endless_shapes_are_sampled_in_bounded_memory():
    tracer = new_tracer()
    assert traced_count(tracer, ({str(number): 1} for number in range(50_000))) < 4000
    assert len(tracer._traced) == _tracer.MAX_SHAPES


def test_silent_until_traced_and_whole_for_what_cannot_be_traced():
    tracer = new_tracer()
    assert tracer.sample(None) is None
    assert tracer.unsent(with_glances=True) is None
    assert tracer.sample(b"raw") == b"raw"
    assert tracer.unsent(with_glances=False) == ["*"]


def test_a_native_serializer_makes_the_whole_message_count(monkeypatch):
    monkeypatch.setitem(sys.modules, "orjson", types.ModuleType("orjson"))
    assert reads(lambda order: order["id"]) == ["*", "id"]
    assert reads(lambda order: order["id"], trust_native=True) == ["id"]
