"""Whether another thread is in the middle of changing an object.

All threads are stopped during a dump, so their stacks tell. A thread is at work on an object if
one of its frames is a method of that object or, in C, a function whose first parameter points to
it. Nothing is locked and no thread is held back, so this cannot cause a deadlock.
"""

import contextlib
import functools
import signal
import threading
from collections.abc import Iterator, Set

import gdb

from . import functions, layout, results
from .layout import Located
from .memory import UnreadableError, word_now

# Where glibc's `pthread_mutex_t` has the id of the thread that holds it.
_OWNER_OFFSET = 8
# How far from the top of a stack the C library's waiting functions are looked for.
_WAIT_DEPTH = 5


def start_helper(thread: threading.Thread) -> None:
    """Starts a thread of the agent's. It must not take the signals by which gdb hears of stops."""
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
    thread.start()
    signal.pthread_sigmask(signal.SIG_SETMASK, mask)


def is_alone() -> bool:
    """Whether the selected process has only one thread."""
    return len(gdb.selected_inferior().threads()) == 1


def is_contended(subject: Located | None, starts: Set[int]) -> bool:
    """Whether a thread other than the selected one is at work on an object.

    `starts` has the addresses at which watched functions have not yet done anything.
    """
    if subject is None or is_alone():
        return False
    own = gdb.selected_thread()
    try:
        for thread in gdb.selected_inferior().threads():
            # A thread may have ended without gdb having heard of it.
            with contextlib.suppress(gdb.error):
                if thread.global_num != own.global_num:
                    thread.switch()
                    if _is_at_work(subject, starts) and not _is_harmless(own.ptid[1]):
                        return True
        return False
    finally:
        own.switch()


def stack() -> Iterator[gdb.Frame]:
    """The selected thread's frames, from the innermost outwards."""
    frame: gdb.Frame | None = gdb.newest_frame()
    while frame is not None:
        yield frame
        frame = frame.older()


def running_test() -> str | None:
    """The Rust test that the selected thread runs, by its path within its crate."""
    return _test_of(gdb.selected_thread().global_num)


@functools.cache
def _test_of(_thread: int) -> str | None:
    """The harness gives each test a thread, and calls the test through a closure of its name."""
    names = [frame.name() or "" for frame in stack()]
    harness = [name.startswith("test::__rust_begin_short_backtrace") for name in names]
    above = reversed(names[: harness.index(True)]) if any(harness) else iter(())
    closure = next((name for name in above if not name.startswith("core::")), "")
    return closure.partition("::{")[0].partition("::")[2] or None


def _is_at_work(subject: Located, starts: Set[int]) -> bool:
    described = [(frame, functions.of_frame(frame)) for frame in stack()]
    own = [
        (frame, function) for frame, function in described if function and not function.is_library
    ]
    for frame, function in own:
        # The function that a thread starts with may hold the object for all of the thread's life.
        is_start = frame is own[-1][0] and not function.is_method
        if not is_start and (frame.level() or frame.pc() not in starts):
            other = functions.subject(frame, function)
            if other is not None and layout.overlap(subject, other):
                return True
    return False


def _is_harmless(own_id: int) -> bool:
    """Whether the selected thread waits for a thread to end, or for a mutex that we hold."""
    names = [frame.name() or "" for frame, _ in zip(stack(), range(_WAIT_DEPTH), strict=False)]
    if any("pthread_join" in name or "thread::join" in name for name in names):
        return True
    if not any("pthread_mutex_lock" in name for name in names):
        return False
    # A thread that waits stands in the `futex` call, whose first argument is the mutex.
    mutex = results.register_argument(gdb.newest_frame(), 0) or 0
    try:
        return word_now(mutex + _OWNER_OFFSET, 4) == own_id
    except UnreadableError:
        return False
