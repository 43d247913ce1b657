import dataclasses
from datetime import datetime
from typing import Annotated, Any, Literal, NotRequired

import pytest
from conftest import fixture
from pydantic import (
    AliasChoices,
    AliasPath,
    BaseModel,
    ConfigDict,
    Field,
    PlainValidator,
    create_model,
    model_validator,
)
from pydantic.alias_generators import to_camel
from typing_extensions import TypedDict

from lastreader import _paths
from lastreader._typed import describe


class Money(BaseModel):
    value: float
    currency: str


@dataclasses.dataclass
class Price:
    net: float


class Item(TypedDict):
    sku: str
    quantity: NotRequired[int]


class Order(BaseModel):
    id: str
    placed: datetime = Field(alias="placed_at")
    money: Money
    items: list[Item]
    prices: dict[str, Price] = {}
    labels: dict[str, str] = {}
    tags: tuple[str, ...] = ()
    note: str | None = None


class Comment(BaseModel):
    text: str
    parent: "Comment | None" = None
    replies: list["Comment"] = []


class Repeated(BaseModel):
    net: Money | None = None
    gross: Money | None = None


class Opaque(BaseModel):
    id: int | str = 0
    extra: Any = None
    custom: Annotated[Money, PlainValidator(lambda raw: raw)] = None


class OddKeys(BaseModel):
    a: Price | None = Field(None, alias="a.b")
    b: int = Field(0, alias="$")
    c: int = Field(0, alias="*")
    d: int = Field(0, alias="unit price")
    größe: int = 0


class Aliases(BaseModel):
    total: float = Field(validation_alias=AliasChoices("total", "amount"))


class Inner(BaseModel, extra="forbid"):
    id: str = ""


class Strict(BaseModel):
    inner: Inner | None = None


FIXTURE_TYPES = {
    "order": Order,
    "recursive": Comment,
    "repeated": Repeated,
    "opaque": Opaque,
    "generic": dict[str, Any],
    "array": list[Money],
    "odd_keys": OddKeys,
    "aliases": Aliases,
    "strict": Strict,
}


@pytest.mark.parametrize(("name", "case"), fixture("types.json").items())
def test_shared_types(name, case):
    assert describe(FIXTURE_TYPES[name]) == {key: case[key] for key in ("reads", "requires", "strict") if key in case}


@pytest.mark.parametrize(("key", "expected"), fixture("keys.json").items())
def test_shared_keys(key, expected):
    assert _paths.child("", key) == expected


def test_generated_aliases_names_and_alias_paths():
    class Model(BaseModel):
        model_config = ConfigDict(alias_generator=to_camel, populate_by_name=True, defer_build=True)
        order_id: str
        sku: str = Field("", validation_alias=AliasPath("items", 0, "sku"))

    assert describe(Model) == {"reads": ["items[].sku", "orderId", "order_id", "sku"], "requires": ["orderId"]}


def test_every_branch_of_a_union():
    class Created(BaseModel):
        type: Literal["created"]
        price: Price

    class Refunded(BaseModel):
        type: Literal["refunded"]
        amount: float

    for union in (Created | Refunded, Annotated[Created | Refunded, Field(discriminator="type")]):
        assert describe(union)["reads"] == ["amount", "price.net", "type"]


def test_code_that_sees_the_raw_input_reads_all_of_it():
    class Before(Money):
        @model_validator(mode="before")
        @classmethod
        def upgrade(cls, raw):
            return raw

    class Init(Money):
        def __init__(self, **raw):
            super().__init__(**raw)

    class Open(Money, extra="allow"):
        pass

    for model in (Before, Init, Open):
        assert describe(model)["reads"] == ["*", "currency", "value"]


def test_a_huge_type_is_cut_at_a_smaller_depth():
    huge = int
    for level in range(5):
        huge = create_model(f"Level{level}", **{name: (huge, ...) for name in "abcdef"})
    reads = describe(huge)["reads"]
    assert (len(reads), reads[0]) == (6**4, "a.a.a.a")
