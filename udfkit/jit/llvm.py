"""LLVM, set up for this CPU: IR to object code, and object code into this process."""

import functools
import os
import sys
import threading
from collections.abc import Callable, Mapping
from typing import Any

import llvmlite
from llvmlite import binding
from llvmlite.binding.newpassmanagers import NewPassManager

from udfkit.version import VERSION

LOCK = threading.RLock()
"""Held by whoever compiles or links. A fork waits for it, so a child never inherits half a job."""
os.register_at_fork(before=LOCK.acquire, after_in_parent=LOCK.release, after_in_child=LOCK.release)

KEPT = "kept."
"""Starts the name of a function that only the vectoriser calls, and that must last until then."""
LANES_OF_MATH = 32
"""Rows for which a vectorised loop calls one math function before it calls the next."""

_LIBRARIES_OF_A_JIT = 32


@functools.cache
def cpu() -> tuple[str, str]:
    """The processor's name and features."""
    return binding.get_host_cpu_name(), binding.get_host_cpu_features().flatten()


def has_feature(name: str) -> bool:
    return f"+{name}" in cpu()[1].split(",")


@functools.cache
def identity() -> str:
    """All that object code depends on, besides its source."""
    versions = VERSION, llvmlite.__version__, binding.llvm_version_info, sys.version_info[:2]
    return repr((versions, binding.get_process_triple(), cpu()))


def optimize(ir: str, entry: str, *linked: str, afterwards: str = "") -> Any:
    """Link modules of IR into one, and optimize it with only `entry` visible.

    `afterwards` defines functions that are to be inlined only once all the rest is done.
    """
    context = binding.create_context()  # Its types and constants are freed with the module.
    module = _parse(ir, context)
    for text in linked:
        module.link_in(_parse(text, context))
    _hide(module, lambda name: name != entry and not name.startswith(KEPT))
    module.verify()
    tuning = binding.create_pipeline_tuning_options(speed_level=2)
    tuning.loop_vectorization, tuning.loop_interleaving, tuning.loop_unrolling = True, False, False
    with binding.create_pass_builder(_target(), tuning) as builder:
        _run(builder.getModulePassManager(), module, builder)
    if afterwards:
        module.link_in(_parse(afterwards, context))
        _hide(module, lambda name: name != entry)
        passes = binding.create_new_module_pass_manager()
        passes.add_always_inliner_pass()
        passes.add_global_dead_code_eliminate_pass()
        passes.add_new_gvn_pass()
        passes.add_jump_threading_pass()
        passes.add_instruction_combine_pass()
        passes.add_simplify_cfg_pass()
        with binding.create_pass_builder(_target(), tuning) as builder:
            _run(passes, module, builder)
    return module


def _parse(ir: str, context: Any) -> Any:
    module = binding.parse_assembly(ir, context=context)
    module.triple, module.data_layout = _target().triple, str(_target().target_data)
    return module


def _hide(module: Any, is_hidden: Callable[[str], bool]) -> None:
    for item in (*module.functions, *module.global_variables):
        if not item.is_declaration and is_hidden(item.name):
            item.linkage = "internal"


def _run(passes: Any, module: Any, builder: Any) -> None:
    passes.run(module, builder)
    # `close` would leak them: llvmlite's class inherits an empty `_dispose` ahead of this one.
    NewPassManager._dispose(passes)
    passes.detach()


def object_code(module: Any) -> bytes:
    return bytes(_target().emit_object(module))


def assembly(module: Any) -> str:
    return str(_target().emit_assembly(module))


class Linker:
    """Loads object code into this process.

    LLVM keeps some 10 KB for every library that an LLJIT has ever held. So each takes only a few,
    which own it together: it goes with the last of them.
    """

    def __init__(self) -> None:
        self._jit: Any = None
        self._room = 0

    def link(self, code: bytes, entry: str, imports: Mapping[str, int]) -> Any:
        """The code stays until the result is dropped. `result[entry]` is its address.

        A symbol that does not resolve is an error here, not a crash at the first call.
        """
        if not self._room:
            self._jit = binding.create_lljit_compiler(_target(), use_jit_link=True)
            self._room = _LIBRARIES_OF_A_JIT
        self._room -= 1
        library = binding.JITLibraryBuilder().add_object_img(code).add_current_process()
        for symbol, address in imports.items():
            library.import_symbol(symbol, address)
        return library.export_symbol(entry).link(self._jit, f"udfkit{self._room}")


@functools.cache
def _target() -> Any:
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    target = binding.Target.from_triple(binding.get_process_triple())
    return target.create_target_machine(*cpu(), opt=2, reloc="pic", codemodel="small")
