"""What a document holds at a path."""

from collections.abc import Callable, Sequence
from typing import Annotated, Any

import pyarrow as pa

from udfkit import udf
from udfkit.native import Constant, Int64, JsonNode, Stored, Unchecked, Utf8, Variable, read_json
from udfkit_functions._calls import Convert
from udfkit_functions.json import _paths
from udfkit_functions.json._nodes import (
    JSON,
    Json,
    as_text,
    children,
    descendants,
    item,
    member,
    scalar_text,
    written,
)
from udfkit_functions.json._paths import Step, find, find_all, has_wildcard, steps_of
from udfkit_functions.json.writing import Document, OtherDocument, Reader, reader

Answer = Callable[[JsonNode], Any]
OnlyJson = Annotated[bytes, Variable("json", where=JSON.equals)]
"""Unlike `Json`, it takes no literal, so `'text'[1]` and `NULL[1]` are not for it."""


def _to_one_value(path: bytes) -> list[Step]:
    steps = steps_of(path)
    if has_wildcard(steps):
        raise ValueError("a path with a wildcard must be a constant, and not one of a list")
    return steps


def _at_path(
    type: pa.DataType, aliases: Sequence[str] = (), missing: Any = None, takes: str = "path"
) -> Callable[[Answer], Answer]:
    """Define a function of a document and a path, from its answer for one value.

    It `takes` a "path", a "path or index" or an "optional path". A wildcard or a list of paths
    gives a list of answers.
    """

    def define(answer: Answer) -> Answer:
        def overload(**options: Any) -> Callable[[Any], Any]:
            def add(body: Any) -> Any:
                body.__doc__ = answer.__doc__
                return udf(body, name=answer.__name__, aliases=aliases, **options)

            return add

        def or_missing(node: JsonNode | None) -> Any:
            return missing if node is None else answer(node)

        def follow(document_type: pa.DataType, path: bytes) -> Convert:
            read, steps = reader(document_type), steps_of(path)
            if has_wildcard(steps):
                return lambda document: [answer(node) for node in find_all(read(document), steps)]
            unrolled = tuple(steps)
            return lambda document: or_missing(find(read(document), unrolled))

        def follow_each(document_type: pa.DataType, paths: list[bytes]) -> Convert:
            read, routes = reader(document_type), [_to_one_value(path) for path in paths]

            def answers(document: Any) -> list[Any]:
                root = read(document)
                return [or_missing(find(root, steps)) for steps in routes]

            return answers

        def type_for(path: bytes) -> pa.DataType:
            return pa.list_(type) if has_wildcard(steps_of(path)) else type

        @overload(returns=type_for, prepare=follow)
        def _at_constant(
            document: Document, path: Constant[Utf8], *, state: Convert
        ) -> Unchecked[Stored] | None:
            return state(document)

        @overload(returns=type, prepare=reader)
        def _at_column(
            document: Document, path: Utf8, *, state: Reader
        ) -> Unchecked[Stored] | None:
            return or_missing(find(state(document), _to_one_value(path)))

        @overload(returns=pa.list_(type), prepare=follow_each)
        def _at_each(
            document: Document, paths: Constant[list[Utf8]], *, state: Convert
        ) -> Unchecked[Stored]:
            return state(document)

        def _at_index(
            document: Document, index: Int64, *, state: Reader
        ) -> Unchecked[Stored] | None:
            return or_missing(item(state(document), index))

        def _at_root(document: Document, *, state: Reader) -> Unchecked[Stored]:
            return answer(state(document))

        if takes != "path":
            overload(returns=type, prepare=reader)(_at_index if "index" in takes else _at_root)
        return answer

    return define


@_at_path(JSON, ["json_extract_path"], takes="path or index")
def json_extract(node: JsonNode) -> bytes:
    """The JSON at a path, written `document -> path`. Null if there is none.

    >>> json_extract('{"a": [1, "x"]}', "$.a[#-1]"), json_extract('[{"a": 1}, {"a": 2}]', "$[*].a")
    ('"x"', ['1', '2'])
    """
    return written(node)


@_at_path(pa.string(), ["json_extract_path_text"], takes="path or index")
def json_extract_string(node: JsonNode) -> bytes | None:
    """The value at a path as text, written `document ->> path`. JSON's `null` gives null.

    >>> json_extract_string('{"a": [1, "x"]}', ["/a/1", "a", "b"])
    ['x', '[1,"x"]', None]
    """
    return None if node.kind == JsonNode.NULL else as_text(node)


@_at_path(pa.string(), takes="path or index")
def json_value(node: JsonNode) -> bytes | None:
    """The JSON of the boolean, number or string at a path. Any other value gives null.

    >>> json_value('["x", []]', 0), json_value('["x", []]', 1)
    ('"x"', None)
    """
    return scalar_text(node) if JsonNode.NULL < node.kind < JsonNode.ARRAY else None


@_at_path(pa.bool_(), missing=False)
def json_exists(node: JsonNode) -> bool:
    """Whether there is a value at a path, even `null`.

    >>> json_exists('{"a": null}', "a"), json_exists('{"a": null}', "b")
    (True, False)
    """
    return True


_TYPE_NAMES = b"NULL", b"BOOLEAN", b"UBIGINT", b"DOUBLE", b"VARCHAR", b"ARRAY", b"OBJECT"


@_at_path(pa.string(), takes="optional path")
def json_type(node: JsonNode) -> bytes:
    """The type of a document, or of the value at a path. An integer is BIGINT only if negative.

    >>> json_type('[null, true, 1, -1, 1.5, "x", [], {}]', "$[*]")
    ['NULL', 'BOOLEAN', 'UBIGINT', 'BIGINT', 'DOUBLE', 'VARCHAR', 'ARRAY', 'OBJECT']
    """
    if node.kind != JsonNode.INTEGER:
        return _TYPE_NAMES[node.kind]
    is_negative = node.text.startswith(b"-")
    farthest = b"-9223372036854775808" if is_negative else b"18446744073709551615"
    if (len(node.text), node.text) > (len(farthest), farthest):
        return b"DOUBLE"
    return b"BIGINT" if is_negative else b"UBIGINT"


@_at_path(pa.list_(pa.string()), takes="optional path")
def json_keys(node: JsonNode) -> list[bytes]:
    """The keys of a document, or of the value at a path. Only an object has any.

    >>> json_keys('{"a": 1, "b": 2}')
    ['a', 'b']
    """
    return [child.key for child in children(node)] if node.kind == JsonNode.OBJECT else []


@_at_path(pa.uint64(), takes="optional path")
def json_array_length(node: JsonNode) -> int:
    """The length of a document, or of the value at a path. It is 0 for all but an array.

    >>> json_array_length('{"a": [5, 6]}', "a")
    2
    """
    return node.size if node.kind == JsonNode.ARRAY else 0


@udf(prepare=reader)
def json(document: Document, *, state: Reader) -> Json:
    """A document with no spaces. It fails if the text is not JSON.

    >>> json('{ "a": 1.50 }')
    '{"a":1.5}'
    """
    return written(state(document))


@udf(prepare=reader)
def json_valid(document: Document, *, state: Reader) -> bool:
    """Whether text is JSON. A comma may follow the last item, and `nan` and `inf` are numbers.

    >>> json_valid("[1, 2,]"), json_valid("{a: 1}")
    (True, False)
    """
    try:
        state(document)
    except ValueError:
        return False
    return True


def _covers(whole: JsonNode, part: JsonNode) -> bool:
    """Whether `whole` is `part`, but for more keys, more items or another order."""
    if whole.kind != part.kind:
        return False
    if part.kind < JsonNode.ARRAY:
        return whole.text == part.text or scalar_text(whole) == scalar_text(part)
    is_object = part.kind == JsonNode.OBJECT
    wanted = part.first
    while wanted is not None:
        offered = member(whole, wanted.key) if is_object else whole.first
        while offered is not None and not _covers(offered, wanted):
            offered = None if is_object else offered.next
        if offered is None:
            return False
        wanted = wanted.next
    return True


@udf(prepare=lambda document_type, part_type: (reader(document_type), reader(part_type)))
def json_contains(document: Document, part: OtherDocument, *, state: tuple[Reader, Reader]) -> bool:
    """Whether `part` is anywhere in a document, whose objects and arrays may hold more.

    >>> json_contains('{"a": [{"b": 1, "c": 2}]}', '{"b": 1}'), json_contains("[1, 2]", "[2, 3]")
    (True, False)
    """
    wanted = state[1](part)
    return any(_covers(node, wanted) for node in descendants(state[0](document)))


def _if_found(node: JsonNode | None) -> bytes | None:
    return None if node is None else written(node)


@udf(name=".", aliases=["struct_extract"])
def _field(document: OnlyJson, name: Constant[Utf8]) -> Json | None:
    return _if_found(member(read_json(document), name))


@udf(name="array_extract")
def _subscript_by_index(document: OnlyJson, index: Int64) -> Json | None:
    return _if_found(item(read_json(document), index))


@udf(name="array_extract")
def _subscript_by_key(document: OnlyJson, key: Utf8) -> Json | None:
    return _if_found(_paths.take(read_json(document), _paths.key_or_place(key)))
