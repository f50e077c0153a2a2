"""Numba as the compiler of generated loops, and of users' `@njit` functions.

Every use of its private interfaces is here.

A loop needs none of Numba's wrappers, reference counts, rewrites or optimization: it is typed and
lowered, and LLVM then optimizes it once, together with the primitives that it calls.
"""

from __future__ import annotations

import functools
from collections import Counter
from collections.abc import Mapping, Sequence
from types import SimpleNamespace
from typing import Any, NamedTuple

from llvmlite import ir
from numba.core import compiler, compiler_lock, cpu, types, typing
from numba.core.callconv import create_error_model
from numba.core.datamodel import models
from numba.core.dispatcher import Dispatcher
from numba.core.errors import NumbaError
from numba.core.funcdesc import PythonFunctionDescriptor
from numba.core.lowering import Lower
from numba.core.runtime import _nrt_python
from numba.core.targetconfig import ConfigStack
from numba.core.typed_passes import type_inference_stage
from numba.core.typing import templates
from numba.core.typing.templates import AttributeTemplate, signature
from numba.extending import lower_builtin, lower_getattr_generic, register_model
from numba.np.numpy_support import as_dtype, from_dtype
from numba.np.ufunc.dufunc import DUFunc

from udfkit.jit.routine import Primitive, Registers

_SCALARS: dict[tuple[str, ...], Any] = {
    ("i1",): types.boolean,
    ("i64",): types.int64,
    ("double",): types.float64,
}
_REGISTRY = templates.Registry()
_TASK = 2
"""Where Numba's calling convention puts a function's first argument."""
_ENTRY = """
define i64 @{symbol}(ptr %task, ptr %slots) nounwind {{
  %result = alloca i64
  %exception = alloca ptr
  %first = insertvalue {{ptr}} poison, ptr %task, 0
  %second = insertvalue {{ptr}} poison, ptr %slots, 0
  call i32 @loop(ptr %result, ptr %exception, {{ptr}} %first, {{ptr}} %second)
  %value = load i64, ptr %result
  ret i64 %value
}}
"""


class _Opaque(types.Type):
    """Registers that a loop only hands on, or takes attributes of."""

    def __init__(self, registers: Registers) -> None:
        self.registers = registers
        super().__init__(f"udfkit{registers!r}")


class _Callee(types.Callable, types.Dummy):
    """A loop's nth primitive of one signature.

    Numba's caches keep a type for ever, so it names no routine: there is no end of those.
    """

    def __init__(self, parameters: tuple[Registers, ...], result: Registers, number: int) -> None:
        self.parameters, self.result = parameters, result
        super().__init__(f"udfkit{number}{parameters!r}{result!r}")

    def get_call_type(self, context: Any, args: Any, keywords: Any) -> Any:
        return signature(_type(self.result), *map(_type, self.parameters), recvr=self)

    def get_call_signatures(self) -> tuple[list[Any], bool]:
        return [], True

    def get_impl_key(self, _: Any) -> Any:
        return _Callee


register_model(_Callee)(models.OpaqueModel)


@register_model(_Opaque)
class _OpaqueModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _Opaque) -> None:
        super().__init__(manager, kind, _struct(kind.registers.parts))


@_REGISTRY.register_attr
class _Attributes(AttributeTemplate):
    key = _Opaque

    def generic_resolve(self, kind: _Opaque, name: str) -> Any:
        return _type(dict(kind.registers.fields)[name])


@lower_getattr_generic(_Opaque)
def _get_attribute(_: Any, builder: Any, kind: _Opaque, value: Any, name: str) -> Any:
    at = 0
    for field, registers in kind.registers.fields:
        if field == name:
            return _take(builder, value, at, registers)
        at += len(registers.parts)
    raise AttributeError(name)


@lower_builtin(_Callee, _Callee, types.VarArg(types.Any))
def _call(context: Any, builder: Any, call: Any, args: Any) -> Any:
    callee, operands = call.args[0], [builder.extract_value(builder.function.args[_TASK], 0)]
    for kind, value in zip(call.args[1:], args[1:]):
        count = len(kind.registers.parts) if isinstance(kind, _Opaque) else None
        operands += (
            [value] if count is None else [builder.extract_value(value, n) for n in range(count)]
        )
    kind = ir.FunctionType(_struct(("i64", *callee.result.parts)), [x.type for x in operands])
    symbol = context.active_code_library.symbols[callee]
    function = builder.module.globals.get(symbol) or ir.Function(builder.module, kind, symbol)
    return _take(builder, builder.call(function, operands), 1, callee.result)


def _type(registers: Registers) -> Any:
    return (None if registers.fields else _SCALARS.get(registers.parts)) or _Opaque(registers)


def _struct(parts: tuple[str, ...]) -> Any:
    named = {"ptr": ir.PointerType(), "double": ir.DoubleType()}
    return ir.LiteralStructType([named.get(part) or ir.IntType(int(part[1:])) for part in parts])


def _take(builder: Any, struct: Any, start: int, registers: Registers) -> Any:
    if not isinstance(_type(registers), _Opaque):
        return builder.extract_value(struct, start)
    value = _struct(registers.parts)(None)
    for at in range(len(registers.parts)):
        value = builder.insert_value(value, builder.extract_value(struct, start + at), at)
    return value


class _Library:
    """Stands in for a Numba code library, and keeps the module instead of compiling it."""

    def __init__(self) -> None:
        self.module, self.codegen = ir.Module("loop"), _context().codegen()
        self.symbols: dict[_Callee, str] = {}
        self._counts: Counter[Any] = Counter()

    def declare(self, primitive: Primitive) -> Any:
        """What stands for a primitive among the globals of a loop."""
        shape = primitive.parameters, primitive.result
        self._counts[shape] += 1
        callee = _Callee(*shape, self._counts[shape])
        self.symbols[callee] = primitive.routine.symbol
        return SimpleNamespace(_numba_type_=callee)

    def create_ir_module(self, name: str) -> Any:
        return self.module

    def add_ir_module(self, module: Any) -> None:
        pass


@compiler_lock.global_compiler_lock
def lower(
    source: str, filename: str, primitives: Mapping[str, Primitive], symbol: str, lanes: int
) -> str:
    """The unoptimized LLVM IR of the function `stage(task, slots)`, with `symbol` as its entry."""
    library = _Library()
    scope = {name: library.declare(primitive) for name, primitive in primitives.items()}
    exec(compile(source, filename, "exec"), scope)
    context = _context()
    code, arguments = compiler.run_frontend(scope["stage"]), (_Opaque(Registers(("ptr",))),) * 2
    variables, result, calls, _ = type_inference_stage(
        context.typing_context, context, code, arguments, types.int64
    )
    description = PythonFunctionDescriptor.from_specialized_function(
        code,
        variables,
        result,
        calls,
        mangler=lambda *_, **__: "loop",
        inline=True,
        noalias=False,
        abi_tags=(),
    )
    with ConfigStack().enter(compiler.Flags()), context.push_code_library(library):
        Lower(context, library, description, code, metadata={}).lower_normal_function(description)
    library.module.get_global("loop").attributes.add("alwaysinline")
    if lanes:
        _set_lanes(library.module, lanes)
    return f"{library.module}{_ENTRY.format(symbol=symbol)}"


def _set_lanes(module: Any, lanes: int) -> None:
    """Blocks are in the order of the source, so the first branch backward is the inner loop's."""
    seen = set()
    for block in module.get_global("loop").blocks:
        seen.add(id(block))
        if any(id(target) in seen for target in block.terminator.operands):
            width = module.add_metadata(["llvm.loop.vectorize.width", ir.IntType(32)(lanes)])
            rounds = module.add_metadata(["llvm.loop.interleave.count", ir.IntType(32)(1)])
            loop = module.add_metadata([width, rounds])
            loop.operands = (loop, width, rounds)
            block.terminator.set_metadata("llvm.loop", loop)
            return


class _Typing(typing.Context):
    """Knows the operators on numbers. Any `@overload` would load Numba's own contexts."""

    def refresh(self) -> None:
        from numba.core.typing import builtins

        if not self._registries:
            for target, kind in templates.builtin_registry.globals:
                bases = (template.__base__ for template in getattr(kind, "templates", ()))
                if {base.__module__ for base in bases} == {builtins.__name__}:
                    _REGISTRY.register_global(target, kind)
            self.install_registry(_REGISTRY)

    def resolve_value_type(self, value: Any) -> Any:
        """Numba's own way would import cffi before it looked among the globals."""
        return self._lookup_global(value) or super().resolve_value_type(value)


class _Target(cpu.CPUContext):
    """Knows numbers and little else. Numba's own contexts take a third of a second to load."""

    def load_additional_registries(self) -> None:
        from numba.cpython import builtins, numbers, tupleobj  # noqa: F401  (They register.)


@functools.cache
def _context() -> Any:
    context = _Target(_Typing())
    context.refresh()
    return context.subtarget(enable_nrt=False, error_model=create_error_model("numpy", context))


JITTED, VECTORIZED = Dispatcher, DUFunc
"""The classes of what `@njit` and `@vectorize` make."""
RELEASE_ARRAY: int = _nrt_python.c_helpers["MemInfo_release"]


class Jitted(NamedTuple):
    """The machine code that Numba has made of a user's function, for some types of arguments.

    A type is NumPy's scalar class, a list of that for an array, a tuple of types, or None.
    """

    address: int
    parameters: tuple[Any, ...]
    result: Any
    may_give_none: bool
    owner: Any


def jitted_for(function: Any, examples: Sequence[Any]) -> Jitted:
    """What a call with arguments like these runs. TypeError if there is no such code."""
    kinds = tuple(map(function.typeof_pyval, examples))
    try:
        function.get_call_template(kinds, {})  # It compiles, unless the signatures were given.
    except NumbaError as error:
        raise TypeError(str(error).strip().splitlines()[0]) from None
    signatures = function.nopython_signatures
    if not (chosen := function.typingctx.resolve_overload(function, signatures, kinds, {})):
        raise TypeError(f"it has no signature for {kinds}")
    return _jitted(function.overloads[tuple(chosen.args)])


def add_loop(function: Any, examples: Sequence[Any]) -> None:
    """Compile a `@vectorize` function for arguments that it has no loop for, if it may be."""
    try:
        function._compile_for_args(*examples)
    except (NumbaError, RuntimeError) as error:
        raise TypeError(str(error).strip().splitlines()[0]) from None


def kernel_of(function: Any, dtypes: Sequence[Any]) -> Jitted:
    """What the loop of a `@vectorize` function calls for each item."""
    return _jitted(function.find_ewise_function(tuple(map(from_dtype, dtypes)))[1])


def _jitted(compiled: Any) -> Jitted:
    if compiled.objectmode:
        raise TypeError("it is compiled in object mode")
    result = compiled.signature.return_type
    may_give_none = isinstance(result, types.Optional)
    return Jitted(
        compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name),
        tuple(map(_described, compiled.signature.args)),
        _described(result.type if may_give_none else result),
        may_give_none,
        compiled,
    )


def _described(kind: Any) -> Any:
    kind = types.unliteral(kind)
    if isinstance(kind, types.Boolean | types.Integer | types.Float):
        return as_dtype(kind).type
    if type(kind) is types.Array and kind.ndim == 1:
        return [_described(kind.dtype)]
    if isinstance(kind, types.BaseAnonymousTuple):
        return tuple(map(_described, kind))
    if kind != types.none:
        raise TypeError(f"it takes or returns a {kind}")
    return None
