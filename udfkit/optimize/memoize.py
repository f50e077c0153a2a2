"""Marks the costly subtrees of one dictionary column, or of none, to run once for each entry."""

from dataclasses import replace

import pyarrow as pa

from udfkit.expr import bound
from udfkit.layouts import layout_of
from udfkit.optimize.facts import Facts
from udfkit.optimize.rewriting import Rewritten
from udfkit.stored import family, logical

_CONSTANT, _VARYING = -1, -2
"""What a subtree depends on, if that is not the dictionary column of some index."""


def memoize(query: bound.Query, facts: Facts) -> Rewritten:
    nodes = list(bound.walk(query.roots))
    sources: dict[bound.Node, int] = {}
    for node in nodes:
        sources[node] = _source(node, {sources[arg] for arg in node.args}, facts)
    chosen = _choose(query, nodes, sources, facts)
    if not chosen:
        return Rewritten(query, 0)
    indices = {sources[node] for node in chosen}
    entries: dict[int, bound.DictionaryValue] = {}
    done: dict[bound.Node, bound.Node] = {}
    for node in nodes:
        if isinstance(node, bound.Column) and node.index in indices:
            entry = bound.DictionaryValue(node.type, (), node.name, node.index, node.nullable)
            done[node] = entries[node.index] = entry
            continue
        args = tuple(done[arg] for arg in node.args)
        new = node if args == node.args else replace(node, args=args)
        if node in chosen:
            new = bound.Memoized(node.type, (new,), entries.get(sources[node]))
        done[node] = new
    outputs = {name: done[node] for name, node in query.outputs.items()}
    where = query.where and done[query.where]
    return Rewritten(replace(query, outputs=outputs, where=where), len(chosen))


def _source(node: bound.Node, of_args: set[int], facts: Facts) -> int:
    if isinstance(node, bound.Column):
        return node.index if _is_plain_dictionary(facts.schema.field(node.index).type) else _VARYING
    is_known = node.args or isinstance(node, bound.Literal | bound.Call)
    of_args.discard(_CONSTANT)
    if not is_known or len(of_args) > 1 or _VARYING in of_args or facts.is_volatile(node):
        return _VARYING
    return of_args.pop() if of_args else _CONSTANT


def _choose(
    query: bound.Query, nodes: list[bound.Node], sources: dict[bound.Node, int], facts: Facts
) -> set[bound.Node]:
    """The largest subtrees, and inside them those that something else reads too."""
    costly: set[bound.Node] = set()
    for node in nodes:
        if sources[node] != _VARYING and (_is_costly(node, facts) or costly & set(node.args)):
            costly.add(node)
    if not costly:
        return costly
    # An error is explained by running its row again, unless something volatile is in the way: then
    # by the call that failed in that row, so a failure must not come from an earlier one.
    may_fail = not any(facts(root).is_volatile for root in query.roots)
    readers = bound.readers(query)
    chosen, exposed = set(), set(query.roots)
    for node in reversed(nodes):
        is_wanted = node in costly and (node in exposed or readers[node] > 1)
        if is_wanted and _is_kept(node.type) and (may_fail or not facts(node).can_fail):
            chosen.add(node)
        elif node in exposed:
            exposed.update(node.args)
    return chosen


def _is_costly(node: bound.Node, facts: Facts) -> bool:
    return type(node) is bound.Call and not facts.compiler(node.function).is_speculable


def _is_plain_dictionary(type: pa.DataType) -> bool:
    """Whether its entries' own buffers say all there is to know of them."""
    if not pa.types.is_dictionary(type):
        return False
    return not pa.types.is_nested(type.value_type) and not pa.types.is_dictionary(type.value_type)


def _is_kept(type: pa.DataType) -> bool:
    """Whether a memo can hold it: it is text, or it points to nothing."""
    is_text = family(logical(type)) in ("string", "binary")
    return is_text or "ptr" not in layout_of(type).stored.parts
