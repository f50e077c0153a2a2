"""LLVM, set up for this CPU: IR to object code."""

import functools
import re
import sys
import threading
from collections.abc import Callable
from typing import Any

import llvmlite
from llvmlite import binding
from llvmlite.binding.newpassmanagers import NewPassManager

from udfkit import system
from udfkit.version import VERSION

LOCK = threading.RLock()
"""Held by whoever compiles or links."""
system.hold_across_forks(LOCK)

KEPT = "kept."
"""Starts the name of a function that only the vectoriser calls, and that must last until then."""
LANES_OF_MATH = 32
"""Rows for which a vectorised loop calls one math function before it calls the next."""

_INLINING = "always_inliner", "global_dead_code_eliminate"
_CLEANING = "instruction_combine", "simplify_cfg"


@functools.cache
def identity() -> str:
    """All that object code depends on, besides its source."""
    versions = VERSION, llvmlite.__version__, binding.llvm_version_info, sys.version_info[:2]
    return repr((versions, system.processor(), uses_jit_link()))


def optimize(ir: str, entry: str, *linked: str, afterwards: str = "") -> Any:
    """Link modules of IR into one, and optimize it with only `entry` visible.

    `afterwards` defines functions that are to be inlined only once all the rest is done.
    """
    context = binding.create_context()  # Its types and constants are freed with the module.
    module = _inlined(context, entry, ir, *linked)
    with _builder() as builder:
        _run(builder.getModulePassManager(), module, builder)
    if afterwards:
        module.link_in(parse(afterwards, context))
        _hide(module, lambda name: name != entry)
        _transform(module, *_INLINING, "new_gvn", "jump_threading", *_CLEANING)
    return module if system.processor().is_arm else _without_float_branches(module, context)


def tidy(ir: str, entry: str) -> Any:
    """`optimize` in a quarter of the time, with loops left as they are."""
    module = _inlined(binding.create_context(), entry, ir)
    _transform(module, "sroa", "simplify_cfg", *_CLEANING)
    return module


def _inlined(context: Any, entry: str, ir: str, *linked: str) -> Any:
    """Inlining comes first, or each small function would be optimized alone."""
    module = parse(ir, context)
    for text in linked:
        module.link_in(parse(text, context))
    _hide(module, lambda name: name != entry and not name.startswith(KEPT))
    module.verify()
    _transform(module, *_INLINING)
    return module


def _without_float_branches(module: Any, context: Any) -> Any:
    """x86 chooses between two floats by a branch, unless one comparison of floats decides.

    Rows are hard to predict, so their bits are chosen instead. The optimizer would undo this.
    """
    text = str(module)
    compared = set(re.findall(r"(%\S+) = fcmp ", text))

    def by_bits(select: re.Match[str]) -> str:
        name, test, yes, no = select.groups()
        if test in compared:
            return select[0]
        stem = f"%bits.{select.start()}"
        return f"""{stem}.yes = bitcast double {yes} to i64
            {stem}.no = bitcast double {no} to i64
            {stem} = select i1 {test}, i64 {stem}.yes, i64 {stem}.no, !unpredictable !{{}}
            {name} = bitcast i64 {stem} to double"""

    changed = re.sub(r"(%\S+) = select i1 (%\S+), double (\S+), double ([^\s,]+).*", by_bits, text)
    return module if changed == text else parse(changed, context)


def parse(ir: str, context: Any) -> Any:
    module = binding.parse_assembly(ir, context=context)
    module.triple, module.data_layout = target().triple, str(target().target_data)
    return module


def _hide(module: Any, is_hidden: Callable[[str], bool]) -> None:
    for item in (*module.functions, *module.global_variables):
        if not item.is_declaration and is_hidden(item.name):
            item.linkage = "internal"


def _builder() -> Any:
    tuning = binding.create_pipeline_tuning_options(speed_level=2)
    tuning.loop_vectorization, tuning.loop_interleaving, tuning.loop_unrolling = True, False, False
    return binding.create_pass_builder(target(), tuning)


def _transform(module: Any, *names: str) -> None:
    passes = binding.create_new_module_pass_manager()
    for name in names:
        getattr(passes, f"add_{name}_pass")()
    with _builder() as builder:
        _run(passes, module, builder)


def _run(passes: Any, module: Any, builder: Any) -> None:
    passes.run(module, builder)
    # `close` would leak them: llvmlite's class inherits an empty `_dispose` ahead of this one.
    NewPassManager._dispose(passes)
    passes.detach()


def object_code(module: Any) -> bytes:
    return bytes(_emit(target().emit_object, module))


def assembly(module: Any) -> str:
    return str(_emit(target().emit_assembly, module))


def _emit(emit: Callable[[Any], Any], module: Any) -> Any:
    """Options are the whole process's, so each is set back for Numba's other users."""
    # x86 would make branches of some conditional moves, though rows are hard to predict.
    options = {"x86-cmov-converter": False}
    if system.processor().is_arm and binding.llvm_version_info[0] == 20:
        options["disable-copyprop"] = True  # It can read a copy that it has freed, and abort.
    for name, value in options.items():
        binding.set_option("udfkit", f"-{name}={value:d}")
    try:
        return emit(module)
    finally:
        for name, value in options.items():
            binding.set_option("udfkit", f"-{name}={not value:d}")


def uses_jit_link() -> bool:
    """Whether code is made for JITLink, and not for MCJIT. See `udfkit.jit.linkers`."""
    return "linux" in system.processor().triple


def new_target() -> Any:
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    triple, name, features = system.processor()
    if system.processor().is_arm:
        # Loops have a fixed width, and with SVE the vectoriser prints a remark about each.
        features = f"{features},-sve".lstrip(",")
    elif system.processor().has("avx512f"):
        # The vectoriser would gather a decimal's low words, at twice the cost of a shuffle.
        features += ",+prefer-no-gather,+prefer-no-scatter"
        if system.processor().lanes == 8:  # Intel's would get four, which no vector variant has.
            features += ",-prefer-256-bit"
    create = functools.partial(binding.Target.from_triple(triple).create_target_machine, name)
    if uses_jit_link():
        return create(features, opt=2, reloc="pic", codemodel="small")
    # Numba's settings, with which a symbol may be anywhere. On Windows they give ELF.
    reloc = "default" if system.processor().is_arm else "static"
    return create(features, opt=2, reloc=reloc, codemodel="jitdefault", jit=True)


target = functools.cache(new_target)
