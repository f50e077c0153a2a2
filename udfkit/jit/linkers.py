"""Loads object code into this process.

On Linux, ORC's JITLink does it, and code is small and position-independent. llvmlite has no JITLink
on Windows, and tests ORC nowhere. So the other systems load code as Numba does, through MCJIT.
"""

import struct
from collections.abc import Iterator, Mapping
from typing import Any

from llvmlite import binding

from udfkit import system
from udfkit.jit import llvm

_LIBRARIES_OF_A_JIT = 32


class Linker:
    """LLVM keeps some 10 KB for every library that an LLJIT has ever held.

    So each takes only a few, which own it together: it goes with the last of them.
    """

    def __init__(self) -> None:
        self._jit: Any = None
        self._room = 0

    def link(self, code: bytes, entry: str, imports: Mapping[str, int]) -> tuple[int, Any]:
        """The address of `entry`, and an object that keeps the code until it is closed.

        A symbol that does not resolve is an error here, not a crash at the first call.
        """
        if not llvm.uses_jit_link():
            return _link_with_mcjit(code, entry, imports)
        if not self._room:
            self._jit = binding.create_lljit_compiler(llvm.target(), use_jit_link=True)
            self._room = _LIBRARIES_OF_A_JIT
        self._room -= 1
        builder = binding.JITLibraryBuilder().add_object_img(code).add_current_process()
        for symbol, address in imports.items():
            builder.import_symbol(symbol, address)
        library = builder.export_symbol(entry).link(self._jit, f"udfkit{self._room}")
        return library[entry], library


def _link_with_mcjit(code: bytes, entry: str, imports: Mapping[str, int]) -> tuple[int, Any]:
    """MCJIT frees code only with its engine, and aborts at a symbol that it cannot find."""
    addresses = {x: imports.get(x) or system.c_symbol(x) for x in undefined_symbols(code)}
    if missing := [symbol for symbol, address in addresses.items() if not address]:
        raise RuntimeError(f"Symbols not found: {missing}")
    declarations = "\n".join(f'@"{symbol}" = external global i8' for symbol in addresses)
    module = llvm.parse(declarations, binding.create_context())
    # This keeps a unit's sections together. ARM cannot reach those that are far apart.
    engine = binding.create_mcjit_compiler(module, llvm.new_target(), use_lmm=True)
    for declared in module.global_variables:
        engine.add_global_mapping(declared, addresses[declared.name])
    engine.add_object_file(binding.ObjectFileRef.from_data(code))
    engine.finalize_object()
    return engine.get_function_address(entry), engine


def undefined_symbols(code: bytes) -> list[str]:
    """The names, as C spells them, that an object file of 64-bit ELF or Mach-O needs."""
    starts = _undefined_in_elf(code) if code[:4] == b"\x7fELF" else _undefined_in_mach_o(code)
    return [code[at : code.index(0, at)].decode() for at in starts]


def _undefined_in_elf(code: bytes) -> Iterator[int]:
    first, size, count = struct.unpack_from("<Q10xHH", code, 40)
    sections = [struct.unpack_from("<4xI16xQQI", code, first + size * at) for at in range(count)]
    _, start, length, names = next(section for section in sections if section[0] == 2)  # SHT_SYMTAB
    for name, section in struct.iter_unpack("<I2xH16x", code[start : start + length]):
        if name and not section:
            yield sections[names][1] + name


def _undefined_in_mach_o(code: bytes) -> Iterator[int]:
    at = 32
    while (command := struct.unpack_from("<2I", code, at))[0] != 2:  # LC_SYMTAB
        at += command[1]
    start, count, names = struct.unpack_from("<3I", code, at + 8)
    for name, kind in struct.iter_unpack("<IB11x", code[start : start + 16 * count]):
        if not kind & 0x0E:  # N_TYPE
            yield names + name + len("_")
