"""Scalar functions of DuckDB's C API: binding a call, and each thread's worker."""

from __future__ import annotations

import contextlib
import ctypes
import functools
import threading
from collections.abc import Callable, Iterator, Sequence
from ctypes import c_int64, c_uint32, c_void_p, py_object
from typing import Any

import pyarrow as pa

from udfkit import system
from udfkit.adapters.duckdb import callbacks, capi, interrupts
from udfkit.adapters.duckdb.vectors import column_of
from udfkit.adapters.hosted import Hosted
from udfkit.errors import InputError
from udfkit.jit import units
from udfkit.lower import ADDRESS, Session
from udfkit.runtime.executable import Executable
from udfkit.runtime.morsels import too_long
from udfkit.runtime.stopping import Abandoned
from udfkit.runtime.worker import OffsetsOverflow, Worker
from udfkit.stored import to_stored

_VECTOR_SIZE, _CPU = 2048, 1
_MOST_ARGUMENTS = 32
_IDENTITY = c_void_p(system.c_symbol("llabs"))
"""A C function that gives back its argument, an address."""
_functions: set[_Function] = capi.immortal(set())
"""All that DuckDB may still call: its catalog shares them with prepared statements."""


def takes(types: Sequence[pa.DataType], result: pa.DataType) -> bool:
    """Whether compiled code can copy such arguments, and such a result."""
    try:
        for type in types:
            column_of(type)
        column_of(result, is_result=True)
    except KeyError:
        return False
    return True


def register(connection: int, hosted: Hosted, sql_types: Sequence[Any]) -> None:
    """Add one exact signature. `sql_types` are those of the parameters, then the result's."""
    kernel = _Kernel(hosted.executable)
    types = [capi.parsed_type(connection, str(type)) for type in sql_types]
    _declare(connection, hosted.name, _Function(lambda info: kernel), types, hosted.is_volatile)


def register_generic(connection: int, hosted: Hosted, sql_type: Any) -> None:
    """Add a function of any arguments, which is compiled for each call's as DuckDB binds it."""

    @functools.cache
    def specialized(*arguments: tuple[pa.DataType, bool]) -> _Kernel:
        return _Kernel(hosted.specialized(arguments))

    def bind(info: int) -> _Kernel:
        arguments = list(capi.arguments(info))
        for number, (type, _) in enumerate(arguments, 1):
            if type is None:
                raise InputError(
                    f"{hosted.name} cannot read the type of its argument {number}. "
                    "Cast the argument, or register the function with types=."
                )
        return specialized(*arguments)

    # Only compiling shows that a function is pure, and DuckDB wants to know now.
    definitions = hosted.function.definitions
    is_pure = all(d.volatile is False or (d.strict and not d.volatile) for d in definitions)
    slots = [definition.signature.slots for definition in definitions]
    is_variadic = any(slot.variadic for each in slots for slot in each)
    # DuckDB's own varargs would take `name := value` too, and not say that it was named.
    for count in range(1, (_MOST_ARGUMENTS if is_variadic else max(map(len, slots))) + 1):
        types = [capi.any_type() for _ in range(count)]
        types.append(capi.parsed_type(connection, str(sql_type)))
        _declare(connection, hosted.name, _Function(bind), types, not is_pure)


def _declare(
    connection: int, name: str, function: _Function, types: Sequence[Any], is_volatile: bool
) -> None:
    _functions.difference_update([old for old in _functions if old.flag.is_disowned])
    interrupts.watch(_running)
    with contextlib.ExitStack() as stack:
        *parameters, result = map(stack.enter_context, types)
        handle = stack.enter_context(
            capi.owned("scalar_function", capi.call("create_scalar_function"))
        )

        def declare(what: str, *args: Any) -> None:
            capi.call(f"scalar_function_{what}", handle, *args)

        declare("set_name", name.encode())
        for parameter in parameters:
            declare("add_parameter", parameter)
        if is_volatile:
            declare("set_volatile")
        declare("set_special_handling")
        declare("set_return_type", result)
        declare("set_bind", _bind)
        declare("set_function", _compiled(callbacks.execute, ADDRESS, ADDRESS))
        _functions.add(function)
        declare("set_extra_info", ctypes.byref(function.flag), _compiled(callbacks.disown))
        if capi.call("register_scalar_function", connection, handle, returns=c_uint32):
            raise InputError(f'DuckDB refuses "{name}". Try another name=.')


@functools.cache
def _compiled(function: Callable[..., Any], *parameters: Any) -> int:
    unit = units.load_routine(Session().lower(function, *parameters).routine)
    return capi.immortal(unit).address


class _Flag(ctypes.Structure):
    _fields_ = (("is_disowned", c_int64), ("owner", c_void_p))


class _Function:
    """One signature in DuckDB's catalog, which gives the kernel for a call."""

    def __init__(self, bind: Callable[[int], _Kernel]) -> None:
        self.flag, self._bind = _Flag(0, id(self)), bind
        self.kernels: set[_Kernel] = set()

    def bind(self, info: int) -> int:
        self.kernels.add(kernel := self._bind(info))
        is_main = threading.current_thread() is threading.main_thread()
        return ctypes.addressof(kernel.shared) | callbacks.FOR_MAIN_THREAD * is_main


class _Kernel:
    """An executable, and a worker for each thread that has run it."""

    def __init__(self, executable: Executable) -> None:
        self.executable = executable
        # Compiled now, whatever the rows: DuckDB's threads have no way to start in CPython.
        (self.scheduler,) = executable.compiled.schedulers
        self.scheduler.program.speed_up()
        self.locals: list[_Local] = []
        self.shared = callbacks.Kernel(owner=id(self), add_local=_add_local)
        self.run = _compiled(callbacks.run, ADDRESS)
        self._lock = threading.Lock()

    def add_local(self) -> None:
        local = _Local(self)
        with self._lock:
            self.locals.append(local)
            local.shared.next = self.shared.next
            self.shared.next = ctypes.addressof(local.shared)


class _Local(Worker):
    """One thread's worker. Compiled code runs it, and comes here only for help."""

    def __init__(self, kernel: _Kernel) -> None:
        executable, scheduler = kernel.executable, kernel.scheduler
        self._schema = executable.written.schema
        super().__init__(scheduler.program, scheduler.order)
        self._arrange()
        self._load_release()  # The arguments are released as a parcel that owns nothing.
        self._arguments = column_of(pa.struct(self._schema))
        self._result = column_of(executable.schema.field(0).type, is_result=True)
        job, columns = self.job, self.program.columns
        job.batch.array, job.batch.device_type = self._arguments.array, _CPU
        job.columns = (c_int64 * len(columns))(*columns)
        job.request.gets_signals = threading.get_ident() == threading.main_thread().ident
        self.shared = callbacks.Local(
            thread=threading.get_ident(),
            owner=id(self),
            job=self._address,
            run=kernel.run,
            drive=ctypes.cast(self._drive, c_void_p),
            help=_help,
            buffer_count=self.program.buffer_count,
            arguments=ctypes.pointer(self._arguments),
            result=ctypes.pointer(self._result),
        )

    def help(self, reason: int) -> None:
        try:
            if reason == callbacks.FAILED:
                self._raise_failure()
            else:
                self._make_room()
        except (KeyboardInterrupt, Abandoned):
            pass  # The query's error says already that it was interrupted.
        except BaseException as error:
            capi.call("scalar_function_set_error", self.shared.info, _message(error))

    def _make_room(self) -> None:
        self.shared.room = 0
        rows = max(capi.call("data_chunk_get_size", self.shared.chunk), _VECTOR_SIZE)
        self.outputs.prepare(rows)
        if self._memos:  # They are of constants alone, so they need no batch.
            self._memos.prepare(None, rows, self.job.columns, 0)
        self.shared.room = rows

    def _raise_failure(self) -> None:
        self.shared.room, row = 0, self.job.failed_row
        try:
            if self.job.stop_flag:
                self._explain_stop()
                raise Abandoned
            failed = pa.RecordBatch._import_from_c(self._batch_address, self._schema).slice(row, 1)
            raise self.replayer.error(row, row, lambda c: to_stored(failed.column(c.index))[0])
        except OffsetsOverflow:
            raise too_long() from None
        finally:
            self._clear()
            self.replayer.forget()
            self.job.batch.array = self._arguments.array


def _running() -> Iterator[tuple[Worker, int]]:
    """The workers that are in a vector of the main thread's query, and a number for the vector."""
    for function in list(_functions):
        for kernel in list(function.kernels):
            for local in list(kernel.locals):
                if local.shared.for_main_thread and (turns := local.shared.turns) & 1:
                    yield local, turns


def _message(error: BaseException) -> bytes:
    text = f"{type(error).__name__}: {error}"
    return text.replace("\0", "\\x00").encode(errors="backslashreplace")


@capi.callback(None, c_void_p)
def _bind(info: int) -> None:
    try:
        flag = _Flag.from_address(capi.call("scalar_function_bind_get_extra_info", info))
        data = ctypes.cast(flag.owner, py_object).value.bind(info)
        capi.call("scalar_function_set_bind_data", info, data, None)
        capi.call("scalar_function_set_bind_data_copy", info, _IDENTITY)
    except BaseException as error:
        capi.call("scalar_function_bind_set_error", info, _message(error))


_add_local = capi.callback(None, py_object, c_int64)(lambda kernel, _: kernel.add_local())
_help = capi.callback(None, py_object, c_int64)(_Local.help)
