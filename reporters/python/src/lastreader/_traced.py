"""A dict that records which of its keys are touched, in a tree of paths."""

from collections.abc import Callable, Collection
from typing import Any

from lastreader import _paths

# More names than this in one object must be data.
_MAX_KEYS = 500
_MISSING, _ANY_KEY, _ELEMENT = object(), object(), object()


class Tree:
    """Every path that a topic's messages were asked for, within a fixed size."""

    def __init__(self, maps: Collection[str], on_news: Callable[[], None]) -> None:
        self.maps = maps
        self.on_news = on_news
        self._nodes = 0
        self._chars = 0
        self.root = Node(self, "", 0)

    def grow(self, path: str, depth: int) -> "Node | None":
        if depth > _paths.MAX_DEPTH or self._nodes >= _paths.MAX_PATHS or self._chars > _paths.MAX_CHARS:
            return None
        self._nodes += 1
        self._chars += len(path)
        return Node(self, path, depth)


class Node:
    """One path. `read` covers all beneath it; `glanced` is only a look at whether it is there."""

    __slots__ = ("children", "depth", "ever_read", "glanced", "path", "read", "tree")

    def __init__(self, tree: Tree, path: str, depth: int) -> None:
        self.tree = tree
        self.path = path
        self.depth = depth
        self.children: dict[object, Node] = {}
        self.read = self.ever_read = self.glanced = False

    def mark_read(self) -> None:
        self.read = True
        if not self.ever_read:
            self.ever_read = True
            self.tree.on_news()

    def child(self, key: object) -> "Node":
        if known := self.children.get(key):
            return known
        takes_names = len(self.children) < _MAX_KEYS and self.path not in self.tree.maps
        if takes_names and isinstance(key, str) and not _paths.is_data(key):
            name = str.__str__(key)  # The text of a str enum, not its label.
            return self._add(name, _paths.child(self.path, name))
        return self.children.get(_ANY_KEY) or self._add(_ANY_KEY, _paths.any_child(self.path))

    def _add(self, key: object, path: str) -> "Node":
        if node := self.tree.grow(path, self.depth + 1):
            return self.children.setdefault(key, node)
        self.mark_read()
        return self

    def wrap(self, value: Any) -> Any:
        """Marks this path as touched, and returns a copy of a container that goes on recording."""
        self.glanced = True
        if type(value) is dict:
            traced = dict.__new__(TracedDict)
            dict.update(traced, value)
            traced._node, traced._original = self, value
            return traced
        if type(value) is list:
            if not value:
                return []
            elements = self.children.get(_ELEMENT) or self._add(_ELEMENT, self.path + "[]")
            return value if elements is self else [elements.wrap(element) for element in value]
        if value is not None:
            self.mark_read()
        return value

    def collect(self, with_glances: bool) -> list[str]:
        """Returns the paths touched since the last call, and clears their marks."""
        paths = [path for node in list(self.children.values()) for path in node.collect(with_glances)]
        if self.read:
            self.read = False
            paths.append(_paths.leaf(self.path))
        if self.glanced and (paths or with_glances):
            self.glanced = False
            # What is known beneath a path holds up its removal too, without claiming all of it.
            return paths or self._leaves()
        return paths

    def _leaves(self) -> list[str]:
        return [path for node in list(self.children.values()) for path in node._leaves()] or [_paths.leaf(self.path)]


def _reading_all(name: str) -> Any:
    method = getattr(dict, name)

    def read_all(self: "TracedDict", *args: Any) -> Any:
        for operand in (self, *args):
            if type(operand) is TracedDict:
                operand._node.mark_read()
                # Its values are out in the open now, so they must not be swapped for copies.
                operand._original = {}
        return method(self, *args)

    return read_all


class TracedDict(dict[Any, Any]):
    __slots__ = ("__weakref__", "_node", "_original")
    _node: Node
    _original: dict[Any, Any]

    def __new__(cls, *args: Any, **kwargs: Any) -> Any:
        """Code that rebuilds a value as `type(value)(items)` gets a plain dict."""
        return dict(*args, **kwargs)

    def _touch(self, key: Any) -> Any:
        value = dict.get(self, key, _MISSING)
        node = self._node.child(key)
        if value is _MISSING or self._original.get(key) is not value:
            # Absent, copied by an earlier touch, or put there by the consumer.
            node.glanced = True
        elif (traced := node.wrap(value)) is not value:
            value = self[key] = traced
        return value

    def __getitem__(self, key: Any) -> Any:
        if (value := self._touch(key)) is _MISSING:
            raise KeyError(key)
        return value

    def get(self, key: Any, default: Any = None, /) -> Any:
        return default if (value := self._touch(key)) is _MISSING else value

    def __contains__(self, key: object) -> bool:
        return self._touch(key) is not _MISSING

    def __delitem__(self, key: Any) -> None:
        self._touch(key)
        dict.__delitem__(self, key)

    def pop(self, key: Any, /, *default: Any) -> Any:
        self._touch(key)
        return dict.pop(self, key, *default)

    def setdefault(self, key: Any, default: Any = None, /) -> Any:
        self._touch(key)
        return dict.setdefault(self, key, default)

    @property
    def __pydantic_serializer__(self) -> None:
        """pydantic looks for this just before it serializes a dict straight from its storage."""
        self.keys()
        raise AttributeError("__pydantic_serializer__")

    def __reduce_ex__(self, protocol: object) -> tuple[Any, ...]:
        return dict, (list(self.items()),)

    # With `__iter__` replaced, CPython's own shortcuts, as in `dict(d)` and `{**d}`, also come through here.
    __iter__ = _reading_all("__iter__")
    __reversed__ = _reading_all("__reversed__")
    __repr__ = _reading_all("__repr__")
    __eq__ = _reading_all("__eq__")
    __ne__ = _reading_all("__ne__")
    __or__ = _reading_all("__or__")
    __ror__ = _reading_all("__ror__")
    keys = _reading_all("keys")
    values = _reading_all("values")
    items = _reading_all("items")
    copy = _reading_all("copy")
    popitem = _reading_all("popitem")
