"""Paths into a document: JSONPath if they start with `$`, pointers if with `/`, or else one key."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from udfkit.native import JsonNode
from udfkit_functions.json._nodes import children, descendants, item, member

ONE, MEMBERS, ITEMS, CHILDREN, DESCENDANTS = range(5)
"""What a step reaches. All but the first are wildcards."""


class Step(NamedTuple):
    reach: int
    key: bytes | None = None
    """The one value that it reaches in an object."""
    place: int | None = None
    """The one value that it reaches in an array."""


_STEP = re.compile(
    rb"""(?P<deep> \.\*\* | \.\.\* | \.\.(?=\[) | \.(?=\.[^.]) )
    | \.\* | \[[*\#]\]
    | \."(?P<quoted> (?:[^"\\]|\\.)++ )"
    | \.(?P<key> [^."\[][^.\[]*+ )
    | \[\#?(?P<back> -[0-9]{1,19} )\] | \[(?P<place> [0-9]{1,19} )\]""",
    re.VERBOSE | re.DOTALL,
)
_WITHOUT_OPERAND = {b".*": MEMBERS, b"[*]": ITEMS, b"[#]": ONE}
_FARTHEST = 2**62


def _json_path(path: bytes) -> list[Step]:
    steps, at = [], 1
    while at < len(path):
        if not (found := _STEP.match(path, at)):
            raise ValueError(f"malformed JSON path {path.decode()!r}, from {path[at:].decode()!r}")
        at = found.end()
        if found["deep"]:
            steps.append(Step(DESCENDANTS))
            if at == len(path):
                steps.append(Step(CHILDREN))
        elif key := found["quoted"]:
            steps.append(Step(ONE, re.sub(rb'\\(["\\])', rb"\1", key)))
        elif key := found["key"]:
            steps.append(Step(ONE, key))
        elif number := found["back"] or found["place"]:
            steps.append(Step(ONE, None, max(-_FARTHEST, min(int(number), _FARTHEST))))
        else:
            steps.append(Step(_WITHOUT_OPERAND[found[0]]))
    return steps


def key_or_place(token: bytes) -> Step:
    is_place = token.isdigit() and len(token) < 19 and (token == b"0" or token[:1] != b"0")
    return Step(ONE, token, int(token) if is_place else None)


def _pointer_step(token: bytes) -> Step:
    if token.count(b"~") != token.count(b"~0") + token.count(b"~1"):
        return Step(ONE)
    return key_or_place(token.replace(b"~1", b"/").replace(b"~0", b"~"))


def steps_of(path: bytes) -> list[Step]:
    if path.startswith(b"$"):
        return _json_path(path)
    if path.startswith(b"/"):
        return [_pointer_step(token) for token in path[1:].split(b"/")]
    return [Step(ONE, path)] if path else []


def has_wildcard(steps: Sequence[Step]) -> bool:
    return any(step.reach != ONE for step in steps)


def take(node: JsonNode, step: Step) -> JsonNode | None:
    _, key, place = step
    if node.kind == JsonNode.OBJECT:
        return None if key is None else member(node, key)
    return None if place is None else item(node, place)


def find(node: JsonNode, steps: Sequence[Step]) -> JsonNode | None:
    """The value at the end of a path that has no wildcard."""
    for step in steps:
        if (child := take(node, step)) is None:
            return None
        node = child
    return node


def find_all(root: JsonNode, steps: Sequence[Step]) -> list[JsonNode]:
    nodes = [root]
    for step in steps:
        reached: list[JsonNode] = []
        for node in nodes:
            if step.reach == ONE:
                if (child := take(node, step)) is not None:
                    reached.append(child)
            elif step.reach == DESCENDANTS:
                reached.extend(descendants(node))
            elif step.reach != (ITEMS if node.kind == JsonNode.OBJECT else MEMBERS):
                reached.extend(children(node))
        nodes = reached
    return nodes
