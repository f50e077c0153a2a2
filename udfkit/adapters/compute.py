"""`pyarrow.compute` as a host, for datasets and Acero."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from udfkit.errors import InputError

if TYPE_CHECKING:
    from udfkit.adapters.hosted import Hosted


def is_host(host: Any) -> bool:
    return type(host).__name__ == "FunctionRegistry"


def register(registry: Any, hosted: Hosted) -> Callable[..., Any]:
    import pyarrow.compute as pc

    name = hosted.name
    if name in registry.list_functions():
        raise InputError(
            f'pyarrow.compute has a function "{name}" already. It takes one exact signature for a '
            "name, once in a process, and cannot replace it. Choose another with name=."
        )

    def kernel(context: Any, *args: Any) -> pa.Array:
        rows = context.batch_length
        return hosted(*(pa.repeat(a, rows) if isinstance(a, pa.Scalar) else a for a in args))

    doc = {"summary": f"udfkit's {hosted.function.name}", "description": ""}
    types = {f"arg{at}": type for at, type in enumerate(hosted.types)}
    pc.register_scalar_function(kernel, name, doc, types, hosted.result, registry)

    def call(*args: Any) -> Any:
        """An expression for datasets and Acero, whose arguments are cast to the one signature."""
        if len(args) != len(hosted.types):
            raise InputError(f"{name} was registered for {len(types)} arguments, not {len(args)}")
        operands = (arg if isinstance(arg, pc.Expression) else pc.scalar(arg) for arg in args)
        return pc.Expression._call(name, [a.cast(t) for a, t in zip(operands, hosted.types)])

    return call
