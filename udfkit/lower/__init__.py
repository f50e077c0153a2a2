"""The typed front end: from a Python function's body to LLVM IR.

One object emits a function. Its class is built in layers, each the base of the next:

    ir.Builder                blocks and instructions, as text
    flow.Flow                 branches, loops and failures, with each variable's type
    calls.Calls               calls and attributes of values, and the choice of an overload
    scopes.Scopes             variables and closures
    expressions.Expressions   the syntax of expressions
    arguments.Arguments       the syntax of a call: `*args`, `**named`
    handlers.Handlers         `raise`, `assert`, `try` and `with`
    statements.Statements     all other statements
    function.FunctionEmitter  parameters, exits, and calls of other functions

Where a new construct goes:

    syntax, an `ast.X`                a method `_X` of `Expressions` or `Statements`
    a function, method or operator    plain Python under `@implements`, in `udfkit.stdlib`
    one that depends only on types    a handler under `@special`, as in `structure`
    a class of values                 a named tuple under `@represents`, in `udfkit.stdlib`
    a machine instruction             `instruction(...)`, in `udfkit.lowlevel.intrinsics`
"""

from udfkit.lower import arithmetic, memory, memos, objects, structure  # noqa: F401  (They register.)
from udfkit.lower.calls import Instance
from udfkit.lower.classes import Address, Fields, Wide, represents
from udfkit.lower.errors import Refusal
from udfkit.lower.freeze import freeze
from udfkit.lower.function import Session
from udfkit.lower.ir import PADDING, Effect
from udfkit.lower.macros import (
    admit,
    as_new,
    as_type,
    assemble,
    attempt,
    blank,
    decline,
    empty_list,
    external,
    external_data,
    general,
    halt,
    header_of,
    inside,
    instruction,
    is_constant,
    list_at,
    read_only,
    refuse,
    stack,
    table,
    task_address,
    type_of,
)
from udfkit.lower.overloads import (
    Static,
    aloof,
    brief,
    checked,
    compile_time,
    foldable,
    implements,
    macro,
    outlined,
)
from udfkit.lower.reads import Reads, for_this_process, watch
from udfkit.lower.source import from_source
from udfkit.lower.types import ADDRESS, BOOL, FLOAT, INT, LANES, WIDE, Int

__all__ = [
    "ADDRESS",
    "BOOL",
    "FLOAT",
    "INT",
    "LANES",
    "PADDING",
    "WIDE",
    "Address",
    "Effect",
    "Fields",
    "Instance",
    "Int",
    "Reads",
    "Refusal",
    "Session",
    "Static",
    "Wide",
    "admit",
    "aloof",
    "as_new",
    "as_type",
    "assemble",
    "attempt",
    "blank",
    "brief",
    "checked",
    "compile_time",
    "decline",
    "empty_list",
    "external",
    "external_data",
    "foldable",
    "for_this_process",
    "freeze",
    "from_source",
    "general",
    "halt",
    "header_of",
    "implements",
    "inside",
    "instruction",
    "is_constant",
    "list_at",
    "macro",
    "outlined",
    "read_only",
    "refuse",
    "represents",
    "stack",
    "table",
    "task_address",
    "type_of",
    "watch",
]  # fmt: skip
