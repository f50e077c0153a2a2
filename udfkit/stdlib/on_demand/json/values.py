"""Loaded values. An array or an object stays a node until it must become a list or a dict.

Once it has been opened, its node leads to that list or dict, so every alias sees its changes.
"""

from typing import Any

from udfkit.lower import (
    ADDRESS,
    BOOL,
    FLOAT,
    INT,
    Address,
    Fields,
    admit,
    as_type,
    assemble,
    blank,
    decline,
    empty_list,
    inside,
    is_constant,
    macro,
    outlined,
    represents,
)
from udfkit.lower.lattice import join_all, widen
from udfkit.lower.types import FIXED, NEVER, NONE, Const, List, Record, Value, constant, members
from udfkit.lowlevel.arena import allocate
from udfkit.lowlevel.integers import word
from udfkit.lowlevel.intrinsics import unlikely
from udfkit.lowlevel.strings import Text, is_ascii
from udfkit.native import JsonNode
from udfkit.stdlib.containers.dicts import Dict
from udfkit.stdlib.containers.equality import by_member, is_stand_in
from udfkit.stdlib.documents import NODE_SIZE, Node

__udfkit_unchecked__ = True

_OPEN = -1
"""In place of a node's count of searches."""
_MAX_SEARCHES = 32
"""An object that is searched more often is opened, or a loop over its keys would be quadratic."""


class _Container(Fields):
    node: Address


def _node(container: Any) -> Any:
    return inside(container).node.view(Node)


def opened(container: Any) -> Any:
    """The list that an array stands for, or the dict that an object does."""
    node, is_object = _node(container), isinstance(container, dict)
    if node.searches != _OPEN:
        (_open_object if is_object else _open_array)(node)
    return node.data.view(_DICT if is_object else _LIST)[0]


Array = represents(list, opens=opened)(_Container)
Object = represents(dict, opens=opened)(_Container)

_TEXT = widen(Const(""))
_CONTAINERS = [Record(form.shape, (ADDRESS,)) for form in (Array, Object)]
VALUE = join_all([NONE, BOOL, INT, FLOAT, _TEXT, *_CONTAINERS])
"""The type of any loaded value."""
_KEYS, _LIST, _WORDS = (List(kind, frozenset([FIXED])) for kind in (_TEXT, VALUE, INT))
_DICT = Record(Dict.shape, (_KEYS, _LIST, _WORDS, _WORDS, ADDRESS, NONE))


def _text(data: Address, size: int) -> str:
    return Text(data, size, is_ascii(data, size))


@outlined
def _integer(data: Address, size: int) -> int:
    return int(Text(data, size, True))


@outlined
def _real(data: Address, size: int) -> float:
    return float(Text(data, size, True))


def value_of(node: Any) -> Any:
    kind = node.kind
    if kind == JsonNode.OBJECT:
        return Object(node)
    if kind == JsonNode.STRING:
        return _text(node.data, node.size)
    if kind == JsonNode.INTEGER:
        return _integer(node.data, node.size)
    if kind == JsonNode.ARRAY:
        return Array(node)
    if kind == JsonNode.REAL:
        return _real(node.data, node.size)
    return node.size == len("true") if kind == JsonNode.BOOLEAN else None


def _children(node: Any) -> Any:
    child = node.data.view(Node)
    while child:
        yield child
        child = child.next.view(Node)


def _attach(node: Any, container: Any) -> Any:
    kind = _DICT if isinstance(container, dict) else _LIST
    node.data, node.searches = allocate(kind.size), _OPEN
    node.data.view(kind)[0] = container
    return node


@outlined
def _open_array(node: Any) -> None:
    items = empty_list(VALUE)
    for child in _children(node):
        items.append(value_of(child))
    _attach(node, items)


@outlined
def _open_object(node: Any) -> None:
    entries = {_text(child.key, child.key_size): value_of(child) for child in _children(node)}
    _attach(node, entries)


def size(container: Any) -> int:
    """An object's count of nodes includes those of repeated keys."""
    node = _node(container)
    is_counted = node.searches != _OPEN and (isinstance(container, list) or node.size < 2)
    return node.size if is_counted else len(opened(container))


def is_filled(container: Any) -> bool:
    node = _node(container)
    return (len(opened(container)) if node.searches == _OPEN else node.size) != 0


@outlined
def _look_up(mapping: Any, key: str) -> tuple[bool, Any]:
    return key in opened(mapping), opened(mapping).get(key)


def look_up(mapping: Any, key: str) -> tuple[bool, Any]:
    """Whether an object has a key, and its value or None. Of repeated keys, the last counts."""
    node, found = _node(mapping), blank(ADDRESS).view(Node)
    if unlikely(not 0 <= node.searches < _MAX_SEARCHES):
        return _look_up(mapping, key)
    node.searches += 1
    for child in _children(node):
        found = child if Text(child.key, child.key_size, False) == key else found
    return (True, value_of(found)) if found else (False, None)


@macro
def _can_hold_values(code: Any, items: Value) -> Value:
    """Whether a list holds loaded values and nothing else, or can be widened so."""
    kind = items.type
    assert isinstance(kind, List)
    fits = all(widen(member) in members(VALUE) for member in members(kind.element))
    return constant(fits and (kind.element == VALUE or FIXED not in kind.sites))


@macro
def _has_text_keys(code: Any, keys: Value) -> Value:
    return constant(keys.type.children[0] in (_TEXT, NEVER))


def _stored(value: Any) -> Any:
    if value is None or type(value) in (bool, float, str) or is_stand_in(value):
        return value
    if type(value) is int:
        return word(value)
    if is_constant(value) or type(value) not in (list, dict):
        decline()
    items = value if isinstance(value, list) else inside(value).values
    if not _can_hold_values(items):
        decline()
    admit(items, blank(VALUE))
    if isinstance(value, list):
        return Array(_attach(allocate(NODE_SIZE).view(Node), value))
    if not _has_text_keys(inside(value).keys):
        decline()
    admit(inside(value).keys, blank(_TEXT))
    return Object(_attach(allocate(NODE_SIZE).view(Node), assemble(_DICT, inside(value))))


def stored(value: Any) -> Any:
    """A value as a loaded container holds it. A list or a dict is shared, never copied."""
    return as_type(by_member(_stored, value), VALUE)
