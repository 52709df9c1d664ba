"""Fills memory that the program has not written with a pattern, and recognises that pattern.

Without this, a member that was never initialised would read as zero or as earlier data. glibc
fills the heap when a tunable asks it to. The agent fills the frame of a function that has a
watched line, and `gcc -ftrivial-auto-var-init=pattern` fills every frame.
"""

import contextlib

import gdb

from . import layout

# glibc writes this byte over a block that is freed, and its complement over a new one. Neither is
# a common filler in programs, and no UTF-8 text repeats the second.
_FREED = 0x1C
_FRESH = _FREED ^ 0xFF
_OF_GCC = 0xFE
_FILLERS = (_FRESH, _FREED, _OF_GCC)
_WORD = 4
_WORDS = frozenset(filler * 0x01010101 for filler in _FILLERS)
# A frame also holds saved registers and padding.
_FRAME_OVERHEAD = 256
_LARGEST_FRAME = 1 << 14

FRESH_WORD = bytes([_FRESH]) * _WORD


def tunables(given: str | None) -> str:
    """The program's `GLIBC_TUNABLES`, given the user's. Of two settings, glibc takes the later.

    A block in a thread's cache or in a fast bin is not filled, and is on none of the lists that
    `arenas.py` reads, so both are switched off.
    """
    settings = given.split(":") if given else []
    if "glibc.malloc.perturb=0" not in settings:
        settings.append(f"glibc.malloc.perturb={_FREED}")
    return ":".join([*settings, "glibc.malloc.tcache_count=0", "glibc.malloc.mxfast=0"])


def patterns(size: int) -> frozenset[bytes]:
    """What an unwritten scalar of this size may hold. A short one is too often 28 or -2 by right."""
    return frozenset(bytes([filler]) * size for filler in _FILLERS[: 1 if size < _WORD else None])


def is_in_address(address: int) -> bool:
    """Whether an address comes from an unwritten pointer, even after an offset was added."""
    return address >> 32 in _WORDS


def is_in_number(number: int) -> bool:
    """Whether an integer of four bytes or more comes from unwritten memory."""
    return number % (1 << 32) in _WORDS


def is_in_text(data: bytes) -> bool:
    """Whether a C string runs into unwritten memory."""
    return FRESH_WORD in data or bytes([_OF_GCC]) * _WORD in data


def frame_at(position: int) -> tuple[int, int] | None:
    """The start of the function around a position and about the size of its frame, if it has locals."""
    block, symbols = gdb.block_for_pc(position), []
    function = None
    while block is not None and not (block.is_static or block.is_global):
        symbols += [s for s in block if (s.is_variable or s.is_argument) and s.needs_frame]
        function, block = block.function, block.superblock
    if function is None or not any(symbol.is_variable for symbol in symbols):
        return None
    size = sum(symbol.type.sizeof or 0 for symbol in symbols if symbol.type is not None)
    return layout.address_of(function.value()), min(size + _FRAME_OVERHEAD, _LARGEST_FRAME)


def fill_frame(size: int) -> bool:
    """At a function's first instruction, when nothing lives below the stack pointer. Never stops."""
    stack = int(gdb.newest_frame().read_register("sp"))
    # The stack may not have grown that far yet.
    with contextlib.suppress(gdb.error):
        gdb.selected_inferior().write_memory(stack - size, bytes([_FRESH]) * size)
    return False
