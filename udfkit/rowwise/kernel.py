"""A user's function, compiled for the columns that it reads. A row that it leaves is null."""

from __future__ import annotations

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from types import FunctionType
from typing import Any, NamedTuple, Protocol

import pyarrow as pa

from udfkit.expr import bound
from udfkit.layouts import layout_of
from udfkit.lower import Refusal, as_type, attempt, blank, libraries, macro, status
from udfkit.lower.keyed import Keyed, keyed, payload_of
from udfkit.lower.types import Const, Type, Value, constant
from udfkit.registry.closures import Closure, Converter
from udfkit.registry.compiled import LoweredFunctions
from udfkit.registry.inference import parameter_types
from udfkit.registry.resolved import Parameter, Resolved
from udfkit.rowwise.job import Argument, Call, Data, Given, Read, Rows
from udfkit.runtime.executable import Executable

_MAX_CALLS, _MAX_KERNELS = 128, 4


class Column(NamedTuple):
    """Values as Arrow, and the way from a stored form to what the function is to get."""

    array: Any
    enter: Converter
    sees_nulls: bool = False
    """If not, a null marks a row that is left to CPython."""
    is_array: bool = False
    """Whether `enter` makes an array of a list, and so can take the items as they lie."""

    @property
    def form(self) -> Hashable:
        """Columns of equal forms need the same code."""
        return self.array.type, self.enter, self.sees_nulls, self.is_array


Leave = Callable[[Type | None, Type], tuple[Any, Callable[..., Any], pa.DataType]]
"""From a result's type on all paths, if known, and on the compiled ones: a note for the caller, and
the compilable way to a stored form that is not null, with its Arrow type. It may raise Refusal."""


class Source(Data, Protocol):
    """The user's data, as compiled code needs it too."""

    def column(self, key: Hashable) -> Column:
        """Raises Refusal if compiled code cannot be given it."""


class Kernel:
    """`executable` is None if no row can be done in compiled code."""

    def __init__(self, call: Call, source: Source, leave: Leave) -> None:
        self.forms: dict[Hashable, Hashable] = {}
        """Those of the columns that are read."""
        self.given: dict[Hashable, Type] = {}
        """What the function sees of each."""
        self.refusals: list[Refusal] = []
        self.result: Type | None = None
        """The result's type on all paths, if it is known..."""
        self.compiled: Type | None = None
        """...and on those that are compiled."""
        self.note: Any = None
        self.executable: Executable | None = None
        self._functions = LoweredFunctions()
        self.reads = self._functions.session.reads
        table = _Table(call, source)
        try:
            self._compile(call, table, leave)
        except Refusal as refusal:
            self.refusals.append(refusal.with_traceback(None))
        self.forms = {key: column.form for key, column in table.read.items()}
        self._is_sure = not table.has_refused
        table.close()

    def fits(self, source: Source) -> bool:
        """Whether compiling again would give the same code."""
        try:
            is_alike = all(source.column(key).form == form for key, form in self.forms.items())
        except Refusal:
            return False
        return is_alike and self._is_sure and self.reads.holds()

    def run(self, source: Source, threads: int | None) -> pa.Array:
        assert self.executable
        arrays = [source.column(key).array for key in self.forms] or [pa.nulls(len(source))]
        table = pa.Table.from_arrays(arrays, schema=self.executable.written.schema)
        return self.executable.on_table(table, threads).column(0)

    def _compile(self, call: Call, table: _Table, leave: Leave) -> None:
        """The first lowering finds which columns of a row are read, and what is returned."""
        session = self._functions.session
        for argument in (*call.args, *dict(call.named).values()):
            if isinstance(argument, Read):
                table.add(argument.key)
        while True:
            count, parameters = len(table.read), table.parameters()
            caller = _caller(call, table)
            lowered = session.lower_partly(caller, *parameter_types(parameters))
            for kind in lowered.instance.result.walk() if lowered.instance else ():
                if (payload := payload_of(kind)) and payload.table is table:
                    for label in table.labels:  # The row is returned.
                        table.add(label)
            if len(table.read) == count:
                break
        for (key, column), kind in zip(table.read.items(), parameter_types(parameters)):
            self.given[key] = session.lower(column.enter, kind).result if column.enter else kind
        self.refusals, self.result = list(lowered.refusals), lowered.result
        if not lowered.instance:
            return
        self.compiled = lowered.instance.result
        self.note, convert, type = leave(self.result, self.compiled)
        entry = _or_null(caller, convert, len(parameters))
        session.lower(entry, *parameter_types(parameters))
        function = Resolved("apply", parameters, type, entry, True, builtin=True, volatile=False)
        schema = pa.schema((p.name, p.type) for p in parameters)
        columns = (bound.Column(p.type, (), p.name, at, True) for at, p in enumerate(parameters))
        query = bound.Query(schema, {"value": bound.Call(type, tuple(columns), function)})
        self.executable = Executable(query, raises=False, compiler=self._functions)


class _Table:
    """The columns that a call reads, which grow in number as lowering asks a row for more."""

    def __init__(self, call: Call, source: Source) -> None:
        self._source: Any = source
        self.read: dict[Hashable, Column] = {}
        self.labels = next((x.labels for x in call.args if isinstance(x, Rows)), ())
        self.has_refused = False

    def add(self, key: Hashable) -> Column:
        try:
            return self.read.setdefault(key, self._source.column(key))
        except Refusal:
            self.has_refused = True
            raise

    def want(self, code: Any, row: Value, label: Hashable) -> Value:
        column = self.add(label)
        layout = layout_of(column.array.type)
        stored = code.invoke(blank, constant(layout.stored))
        if column.sees_nulls:
            stored = code.invoke(as_type, stored, constant(layout.optional))
        value: Value = code.invoke(column.enter, stored) if column.enter else stored
        return value

    def parameters(self) -> tuple[Parameter, ...]:
        """With no column to read, one of nulls counts the rows."""
        columns = self.read.values() or [Column(pa.nulls(0), None, True)]
        return tuple(
            Parameter(
                f"a{at}",
                c.array.type,
                c.sees_nulls,
                refuses_null_items=c.is_array,
                is_array=c.is_array,
            )
            for at, c in enumerate(columns)
        )

    def close(self) -> None:
        """Compiled code is kept, and must not keep the data."""
        self._source, self.read = None, {}


def _caller(call: Call, table: _Table) -> Callable[..., Any]:
    """A function of the columns' stored forms that makes the call."""
    closure, keys = Closure(), list(table.read)
    names = [f"a{at}" for at in range(len(keys) or 1)]
    lines = [
        f"v{at} = {closure.convert('enter', column.enter, names[at])}"
        for at, column in enumerate(table.read.values())
    ]

    def source_of(argument: Argument) -> str:
        if isinstance(argument, Given):
            return closure.cell("constant", argument.value)
        if isinstance(argument, Read):
            value = f"v{keys.index(argument.key)}"
            if call.skips:
                lines.append(f"if {closure.cell('skips', call.skips)}({value}): return {value}")
            return value
        libraries.meet(argument.cls)
        payload = Keyed(True, table, argument.dtype, argument.step)
        make = macro(lambda _, *values: keyed(argument.cls, dict(zip(keys, values)), payload))
        return f"{closure.cell('row', make)}({', '.join(f'v{at}' for at in range(len(keys)))})"

    names_of = tuple(name for name, _ in call.named)
    given = [source_of(argument) for argument in (*call.args, *dict(call.named).values())]

    def make_call(code: Any, *values: Value) -> Value:
        args, named = values[: len(call.args)], dict(zip(names_of, values[len(call.args) :]))
        result: Value = code.call_for_result(constant(call.function), args, named)
        return code.invoke(list, result) if call.is_listed else result

    lines.append(f"return {closure.cell('call', macro(make_call))}({', '.join(given)})")
    return _for_one_session(closure.build("caller", names, *lines))


def _or_null(caller: Callable[..., Any], convert: Callable[..., Any], count: int) -> Any:
    """The entry: the stored form of a call's result, or None if it does not give one."""
    names = [f"a{at}" for at in range(count)]
    closure = Closure()
    source = (
        f"{closure.cell('leave', convert)}({closure.cell('caller', caller)}({', '.join(names)}))"
    )
    converted = _for_one_session(closure.build("converted", names, f"return {source}"))
    closure = Closure()
    tried = f"{closure.cell('attempt', attempt)}({closure.cell('converted', converted)}"
    lines = (
        f"code, result = {tried}, {', '.join(names)})",
        f"return None if code != {status.OK} else result",
    )
    return _for_one_session(closure.build("entry", names, *lines))


def _for_one_session(function: Any) -> Any:
    """It leads to a user's function, so what it is lowered to does not hold for good."""
    function.is_frozen = True
    return function


_kernels: OrderedDict[Hashable, list[Kernel]] = OrderedDict()
_lock = threading.Lock()


def kept_kernel(call: Call, source: Source, leave: Leave) -> Kernel | None:
    """One from an earlier call that still fits."""
    with _lock:
        kept = list(_kernels.get(_key(call, leave), ()))
    return next((kernel for kernel in kept if kernel.fits(source)), None)


def kernel_for(call: Call, source: Source, leave: Leave) -> Kernel:
    """A kept one, or else a new one."""
    found, key = kept_kernel(call, source, leave) or Kernel(call, source, leave), _key(call, leave)
    with _lock:
        _kernels[key] = [found, *(x for x in _kernels.get(key, ()) if x is not found)][
            :_MAX_KERNELS
        ]
        _kernels.move_to_end(key)
        if len(_kernels) > _MAX_CALLS:
            _kernels.popitem(last=False)
    return found


def _key(call: Call, leave: Leave) -> Hashable:
    given = (*call.args, *dict(call.named).values())
    args = tuple(Const(x.value) if isinstance(x, Given) else x for x in given)
    return _identity(call.function), args, tuple(dict(call.named)), call[3:], leave


def _identity(function: Any) -> Hashable:
    """A lambda in a loop is a new object each time round, but the same function."""
    if type(function) is not FunctionType or function.__closure__ or function.__kwdefaults__:
        return Const(function)
    return Const(function.__code__), id(function.__globals__), Const(function.__defaults__)
