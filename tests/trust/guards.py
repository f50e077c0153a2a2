"""Puts all memory that compiled code touches against a protected page. For a child process.

Each block ends at such a page or, at random, starts after one, so a stray access is a segfault.
"""

import ctypes
import mmap
import os
import random

import pyarrow as pa

from udfkit.jit import cache, linkers
from udfkit.layouts import Layout
from udfkit.lowlevel import arena
from udfkit.runtime import outputs

_PAGE = mmap.PAGESIZE
_protect = ctypes.CDLL(None).mprotect
_protect.argtypes = ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int
_rng = random.Random(0)
uses = set()
"""What blocks have been made for, which shows that each substitution took."""


class Block:
    """It stands in for a resizable `pa.Buffer`, and moves whenever it is resized."""

    def __init__(self, size, use, at_end=None):
        uses.add(use)
        room = size + -size % _PAGE
        self._pages = mmap.mmap(-1, room + 2 * _PAGE)
        start = ctypes.addressof(ctypes.c_char.from_buffer(self._pages)) + _PAGE
        assert _protect(start - _PAGE, _PAGE, 0) == _protect(start + room, _PAGE, 0) == 0
        at_end = _rng.random() < 0.7 if at_end is None else at_end
        self.address, self.size = start + (room - size) * at_end, size
        ctypes.memset(self.address, 0xA5, min(size, 2**20))

    def buffer(self):
        return pa.foreign_buffer(self.address, self.size, self._pages)

    def resize(self, size, shrink_to_fit=False):
        old = self.buffer()
        self.__init__(size, "output")
        ctypes.memmove(self.address, old.address, min(size, old.size))

    def __getitem__(self, span):
        return self.buffer()[span]


def place(content, rng):
    block = Block(len(content), "input", rng.random() < 0.7)
    ctypes.memmove(block.address, content, len(content))
    return block.buffer()


allocated = {}
"""What compiled code has from `malloc`."""


@ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_size_t)
def _malloc(size):
    block = Block(size, "malloc")
    allocated[block.address] = block
    return block.address


@ctypes.CFUNCTYPE(None, ctypes.c_void_p)
def _free(address):
    if address and not allocated.pop(address, None):
        os.abort()


def _scratch(size):
    block = Block(size, "scratch")
    ctypes.memset(block.address, 0, size)
    made = (ctypes.c_char * size).from_address(block.address)
    made.block = block
    return made


def _grow_exactly(self, number, size):
    (block := self.buffers[number]).resize(size)
    at = number * outputs._WORDS
    self._words[at], self._words[at + outputs._CAPACITY] = block.address, block.size
    return (0,)


def _assemble_from_blocks(cls):
    if assemble := vars(cls).get("assemble"):
        cls.assemble = lambda self, given, rows: assemble(
            self, [each.buffer() if isinstance(each, Block) else each for each in given], rows
        )
    for subclass in cls.__subclasses__():
        _assemble_from_blocks(subclass)


def install():
    """Before anything is compiled."""
    # With no spare room, every allocation of the arena is a chunk of its own. That is other
    # machine code, which must not reach the cache that the other tests use.
    arena._FIRST_CHUNK = arena._LARGEST_STEP = 1
    arena._ROOM_FOR_A_ROW, arena._BYTES_FOR_A_SPARE_ONE = 0, 2**62
    os.environ["UDFKIT_CACHE_DIR"] = f"{cache.folder()}-guarded"

    link = linkers.Linker.link
    ours = {"malloc": _malloc, "free": _free}
    addresses = {name: ctypes.cast(each, ctypes.c_void_p).value for name, each in ours.items()}
    linkers.Linker.link = lambda *args: link(*args[:-1], {**args[-1], **addresses})
    pa.allocate_buffer = lambda size, *_, **__: Block(size, "output")
    ctypes.create_string_buffer = _scratch
    outputs.Outputs.grow = _grow_exactly
    _assemble_from_blocks(Layout)
