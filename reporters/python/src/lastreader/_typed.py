"""Lists what a type reads by walking pydantic's core schema, in which aliases and generics are resolved."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

from lastreader import _paths

Schema: TypeAlias = Mapping[str, Any]


def describe(model: Any) -> dict[str, Any]:
    """Returns a report's `reads`, and its `requires` and `strict` where the type shows them."""
    from pydantic import TypeAdapter  # Optional: tracing does without it.

    adapter: TypeAdapter[Any] = TypeAdapter(model)
    adapter.validator.title  # noqa: B018 - builds a deferred schema, or raises
    depth = _paths.MAX_DEPTH
    while depth:
        walker = _Walker()
        walker.walk(adapter.core_schema, _Place("", depth))
        if not walker.is_full():
            return walker.result()
        depth //= 2
    return {"reads": ["*"]}


@dataclass(frozen=True)
class _Place:
    path: str
    depth: int
    config: Schema = field(default_factory=dict)
    inside: tuple[str, ...] = ()

    def at(self, path: str) -> "_Place":
        return replace(self, path=path, depth=self.depth - 1)


class _Walker:
    def __init__(self) -> None:
        self._reads: set[str] = set()
        self._requires: set[str] = set()
        self._shows_requires = False
        self._strict = False
        self._chars = 0
        self._definitions: dict[str, Schema] = {}

    def is_full(self) -> bool:
        return max(len(self._reads), len(self._requires)) > _paths.MAX_PATHS or self._chars > _paths.MAX_CHARS

    def result(self) -> dict[str, Any]:
        result: dict[str, Any] = {"reads": sorted(self._reads)}
        if self._shows_requires:
            result["requires"] = sorted(self._requires)
        if self._strict:
            result["strict"] = True
        return result

    def walk(self, schema: Schema, place: _Place) -> None:
        if self.is_full():
            return
        if place.depth <= 0 or schema.get("ref") in place.inside:
            self._read(place.path)
            return
        if "ref" in schema:
            place = replace(place, inside=(*place.inside, schema["ref"]))
        if "config" in schema:
            place = replace(place, config=schema["config"])

        match schema["type"]:
            case "definitions":
                self._definitions.update({definition["ref"]: definition for definition in schema["definitions"]})
                self.walk(schema["schema"], place)
            case "definition-ref":
                self.walk(self._definitions[schema["schema_ref"]], place)
            case "model" if schema.get("custom_init"):
                self._read(place.path)
                self.walk(schema["schema"], place)
            case "model" | "dataclass" | "default" | "nullable" | "function-after":
                self.walk(schema["schema"], place)
            case "function-before" | "function-wrap":
                # The validator is handed the raw input, and could read any of it.
                self._read(place.path)
                self.walk(schema["schema"], place)
            case "model-fields" | "typed-dict" | "dataclass-args":
                self._fields(schema, place)
            case "list" | "set" | "frozenset" if "items_schema" in schema:
                self.walk(schema["items_schema"], place.at(place.path + "[]"))
            case "tuple":
                for item in schema["items_schema"] or [{"type": "any"}]:
                    self.walk(item, place.at(place.path + "[]"))
            case "dict" if "values_schema" in schema:
                self.walk(schema["values_schema"], place.at(_paths.any_child(place.path)))
            case "union":
                for choice in schema["choices"]:
                    self.walk(choice[0] if isinstance(choice, tuple) else choice, place)
            case "tagged-union":
                if callable(schema["discriminator"]):
                    self._read(place.path)
                for choice in schema["choices"].values():
                    self.walk(choice, place)
            case _:
                self._read(place.path)

    def _fields(self, schema: Schema, place: _Place) -> None:
        self._shows_requires = True
        fields = schema["fields"]
        if isinstance(fields, list):
            fields = {member["name"]: member for member in fields}
        extra = schema.get("extra_behavior") or place.config.get("extra_fields_behavior")
        self._strict |= extra == "forbid"
        if extra == "allow" or not fields:
            self._read(place.path)
        for name, member in fields.items():
            paths = [_follow(place.path, route) for route in _routes(name, member, place.config)]
            if member.get("required", True) and not _has_default(member["schema"]):
                self._add(self._requires, paths[0])
            for path in paths:
                self.walk(member["schema"], place.at(path))

    def _read(self, path: str) -> None:
        self._add(self._reads, _paths.leaf(path))

    def _add(self, paths: set[str], path: str) -> None:
        if path not in paths:
            paths.add(path)
            self._chars += len(path)


def _has_default(schema: Schema) -> bool:
    if schema["type"] in ("function-before", "function-after", "function-wrap"):
        return _has_default(schema["schema"])
    return bool(schema["type"] == "default")


def _routes(name: str, member: Schema, config: Schema) -> list[list[str | int]]:
    """Each way to reach a field: a list of keys and indexes."""
    alias = member.get("validation_alias")
    if alias is None or config.get("validate_by_alias") is False:
        return [[name]]
    routes: list[Any] = [[alias]] if isinstance(alias, str) else alias if isinstance(alias[0], list) else [alias]
    return [*routes, [name]] if config.get("validate_by_name") or config.get("populate_by_name") else routes


def _follow(path: str, route: list[str | int]) -> str:
    for step in route:
        path = _paths.child(path, step) if isinstance(step, str) else path + "[]"
    return path
