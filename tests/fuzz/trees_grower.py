"""Grows random typed expressions from the registry, over columns of awkward values."""

import functools
import random
from collections import defaultdict
from dataclasses import replace
from typing import Annotated

import pyarrow as pa
import pyarrow.compute as pc
from fuzz.layouts import any_layout
from support import oracle, samples
from support.docstrings import definitions
from support.udfs import halvings, negated

import udfkit as uk
from udfkit.expr import nodes
from udfkit.expr.bind import bind
from udfkit.expr.builder import tree_of
from udfkit.stored import family, logical, to_python

ROWS = 40
BOOL, INT, TEXT = pa.bool_(), pa.int64(), pa.string()
_FLAT = [
    t for t in samples.TYPES if family(t) in ("integer", "float", "date") and t.bit_width < 128
]
_FLAT += [pa.decimal128(4, 1)]
_LARGEST = 8
_SIEVED_SIZES = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 33, 64]
_COMPARISONS = ["=", "<>", "<", "<=", ">", ">=", "is distinct from"]
_MEMBERSHIP = {"in", "."}
"""Definitions that only the binder calls."""


@uk.udf(strict=True)
def fuzz_mean(a: int, b: int) -> int:
    return (a * 3 + b) // 4  # Vectorises, and declines past 64 bits.


@uk.udf(strict=True)
def fuzz_default(n: int | None, otherwise: int) -> int:
    return otherwise if n is None else n


@uk.udf(strict=True)
def fuzz_label(text: str | None, n: int) -> str | None:
    return f"{text}#{n * n * n % 7}" if n else text  # Declines, and gives text.


@uk.udf(strict=True)
def fuzz_is_blank(text: str | None) -> bool:
    return not text or text[1] == " "


@uk.udf(batch=True)
def fuzz_reversed(text: Annotated[pa.Array, pa.string()]) -> Annotated[pa.Array, pa.string()]:
    return pc.utf8_reverse(text)


@uk.udf(volatile=False)
def fuzz_uncompiled(n: int) -> bool | None:
    return None if n == 1 else bool(eval("12 // n % 2"))


USERS = {
    fuzz_mean: [INT, INT],
    halvings: [INT],
    fuzz_default: [INT, INT],
    fuzz_label: [TEXT, INT],
    fuzz_is_blank: [TEXT],
    negated: [INT],
    fuzz_reversed: [TEXT],
    fuzz_uncompiled: [INT],
}


@functools.cache
def callable_definitions():
    return [d for d in definitions() if not d.volatile and d.name not in _MEMBERSHIP]


@functools.cache
def _signatures(definition):
    return list(oracle._signatures(definition, random.Random(definition.describe())))


def _stored(text):
    return None if text is None else text.encode()


class Grower:
    """Trees grow from the bottom up: each new one is a form over older ones, which it shares.

    A narrow grower keeps to a few flat types and their operators. Its trees nest more deeply, and
    compile many times as fast.
    """

    def __init__(self, rng, is_narrow=False):
        self.rng, self.columns, self.fields = rng, {}, []
        self._is_narrow = is_narrow
        self._kinds = [BOOL, INT, *rng.sample(_FLAT, 2)] if is_narrow else samples.TYPES
        self.types = {}
        """The logical type of every tree so far, arguments first."""
        self._by_type = defaultdict(list)

    @property
    def schema(self):
        return pa.schema(self.fields)

    def grow(self):
        """A tree that is new."""
        forms = {self._operator: 3, self._users: 2, self._test: 4, self._try: 1}
        forms |= {self._case: 3, self._coalesce: 2, self._connective: 3}
        if self._is_narrow:
            forms |= {self._operator: 5, self._users: 1}
        else:
            forms |= {self._built_in: 8, self._prefilterd: 3, self._joined: 3}
        while True:
            [form] = self.rng.choices(list(forms), forms.values())
            if (tree := form()) and tree not in self.types and self._admit(tree):
                return tree

    def call(self, definition):
        """A call of this built-in, or None if a few tries find none that binds."""
        tries = (self._built_in(definition) for _ in range(5))
        return next((tree for tree in tries if tree and self._admit(tree)), None)

    def condition(self):
        forms = [self._test, self._connective] + [self._prefilterd] * (not self._is_narrow)
        while not self._admit(tree := self.rng.choice(forms)()):
            pass
        return tree

    def _admit(self, tree):
        try:
            [root] = bind(self.schema, {"tree": tree}).roots
        except uk.BindError:
            return False
        self.types[tree] = type = logical(root.type)
        if tree.size <= _LARGEST and not pa.types.is_null(type):
            self._by_type[type].append(tree)
        return True

    def _operand(self, type):
        rng, known = self.rng, self._by_type[type]
        chance = rng.random()
        if type == BOOL and chance < 0.3:
            return self.condition()
        if type not in samples.TYPES or (known and chance < 0.75):
            return max(rng.choices(known, k=2), key=lambda tree: tree.size)
        pool = samples.values(type, rng, small=rng.random() < 0.4)
        if chance > 0.88:
            return self._literal(rng.choice([*pool, None]), type)
        known.append(self._column(pool, type))
        return known[-1]

    def _literal(self, value, type):
        if value is None or not pa.types.is_nested(type):
            tree = nodes.Literal(value, type)
        else:
            tree = tree_of(uk.lit(to_python(value, type), type))
        self.types[tree] = type
        return tree

    def _column(self, pool, type, layout=None):
        rng, name = self.rng, f"c{len(self.columns)}"
        nulls = rng.choice([0, 0.1, 0.1, 0.5])
        values = [None if rng.random() < nulls else rng.choice(pool) for _ in range(ROWS)]
        self.columns[name] = values
        layout = layout or any_layout(type, rng)
        self.fields.append(pa.field(name, layout, nulls > 0 or rng.random() < 0.5))
        self.types[tree := nodes.Column((name,))] = type
        return tree

    def _some_type(self):
        grown = [type for type, trees in self._by_type.items() for _ in trees]
        return self.rng.choice(grown if grown and self.rng.random() < 0.8 else self._kinds)

    def _operands(self, type, least, most):
        return tuple(self._operand(type) for _ in range(self.rng.randint(least, most)))

    def _built_in(self, definition=None):
        rng, definition = self.rng, definition or self.rng.choice(callable_definitions())
        if not (signatures := _signatures(definition)):
            return None
        slots, types, result = max(
            rng.choices(signatures, k=3), key=lambda s: sum(bool(self._by_type[t]) for t in s[1])
        )
        args = tuple(self._argument(definition, slot, type) for slot, type in zip(slots, types))
        if result is not None:
            return nodes.Cast(args, result, rng.random() < 0.3)
        return nodes.Call(args, definition.name, oracle._names(definition, len(args)), True)

    def _argument(self, definition, slot, type):
        """Formats, patterns and counts come from the values that suit them."""
        pool = oracle._pool(definition, slot, type, self.rng)
        is_read_once = slot.name in definition.signature.prepare_asks or slot.shapes_code
        if slot.constant or (is_read_once and self.rng.random() < 0.8):
            return self._literal(self.rng.choice(pool), type)
        is_count = family(type) == "integer" and max(map(abs, pool)) < 100
        if is_read_once or is_count or oracle._listed(definition, slot, type):
            return self._column(pool, type)
        return self._operand(type)

    def _operator(self):
        rng, name = self.rng, self.rng.choice(["+", "-", "*", "/", "//", "%", "cast"])
        if not self._is_narrow:
            return self._built_in(rng.choice([d for d in callable_definitions() if d.name == name]))
        if name == "cast":
            return nodes.Cast(self._operands(self._some_type(), 1, 1), rng.choice(self._kinds))
        return nodes.Call(tuple(self._operand(self._some_type()) for _ in "ab"), name)

    def _users(self):
        function, types = self.rng.choice(list(USERS.items()))
        if self._is_narrow and TEXT in types:
            return None
        call = tree_of(function(*map(uk.col, "ab"[: len(types)])))
        return replace(call, args=tuple(map(self._operand, types)))

    def _test(self):
        rng, type = self.rng, self._some_type()
        match rng.randrange(6):
            case 0:
                return nodes.IsNull(self._operands(type, 1, 1))
            case 1:
                return nodes.Between(self._operands(type, 3, 3))
            case 2 if type in samples.TYPES and not pa.types.is_nested(type):
                listed = rng.choices([*samples.values(type, rng), None], k=rng.choice([2, 5, 30]))
                return nodes.In((self._operand(type), *(self._literal(v, type) for v in listed)))
            case 3:
                return nodes.In(self._operands(type, 2, 4))
        return nodes.Call(self._operands(type, 2, 2), rng.choice(_COMPARISONS))

    @functools.cached_property
    def _plain_text(self):
        """A column in a layout that prefilters read, and its few values, which are much alike."""
        rng = self.rng
        pool = ["".join(rng.choices("aab\0é", k=size)) for size in rng.sample(_SIEVED_SIZES, 8)]
        layout = rng.choice([TEXT, pa.large_string()])
        column = self._column(list(map(str.encode, pool)), TEXT, layout)
        self._by_type[TEXT].append(column)
        return column, pool

    def _prefilterd(self):
        """A test against constants that are values of the column, or parts of one."""
        rng, (column, pool) = self.rng, self._plain_text
        text = rng.choice(pool)
        head, tail = text[: rng.randint(1, 8)], text[rng.randint(0, len(text) // 2) :]
        name, constants = rng.choice(
            [
                ("=", [text]),
                ("in", rng.sample([*pool, None], rng.randint(2, 4))),
                ("starts_with", [head]),
                ("contains", [tail]),
                ("~~", [rng.choice([f"{head}%", f"%{tail}%", f"_%{tail[1:-1]}%_"])]),
            ]
        )
        args = column, *(self._literal(_stored(each), TEXT) for each in constants)
        return nodes.In(args) if name == "in" else nodes.Call(args, name)

    def _joined(self):
        """A chain of `||`, which as an output is written in pieces."""
        chain = self._operand(TEXT)
        for piece in self._operands(TEXT, 1, 3):
            chain = nodes.Call(self.rng.choice([(chain, piece), (piece, chain)]), "||")
        return chain

    def _case(self):
        type, args = self._some_type(), []
        for _ in range(self.rng.randint(1, 3)):
            args += self._operand(BOOL), self._operand(type)
        otherwise = self._operand(type) if self.rng.random() < 0.7 else self._literal(None, type)
        return nodes.Case((*args, otherwise))

    def _coalesce(self):
        return nodes.Coalesce(self._operands(self._some_type(), 2, 3))

    def _connective(self):
        if self.rng.random() < 0.2:
            return nodes.Call(self._operands(BOOL, 1, 1), "!")
        return self.rng.choice([nodes.And, nodes.Or])(self._operands(BOOL, 2, 3))

    def _try(self):
        return nodes.Try(self._operands(self._some_type(), 1, 1))
