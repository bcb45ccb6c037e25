"""The limits on open files, memory and threads, and how the process keeps within them."""

import asyncio
import contextlib
import ctypes
import gc
import itertools
import logging
import resource
import sys
import threading
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from hearth.controllers.runtime import Runtime
from hearth.manager.controllers import Controllers

log = logging.getLogger(__name__)

MEBIBYTE = 1024 * 1024
_MOST_FILES = 1024 * 1024
_TICK = 1.0
_LULLS = 3, 35
"""Ticks of rest after which to collect: once the caches are packed, and idle connections closed."""
_WORTH_COLLECTING = 8 * MEBIBYTE
_FULL = 0.85
"""The share of its memory limit from which the operator takes on no new Stack."""
_M_ARENA_MAX = -8
_LIBC = ctypes.CDLL(None)


@dataclass(frozen=True)
class Files:
    """How the limit of open files is divided. An eighth is for probes, webhooks and workers."""

    limit: int

    @property
    def watches(self) -> int:
        return self.limit * 5 // 8

    @property
    def requests(self) -> int:
        return self.limit // 4


def claim_files() -> Files:
    """Raise the soft limit of open files to the hard one, as Go programs do."""
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with contextlib.suppress(ValueError, OSError):  # macOS may grant less than its hard limit.
        wanted = _MOST_FILES if hard == resource.RLIM_INFINITY else hard
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
    return Files(resource.getrlimit(resource.RLIMIT_NOFILE)[0])


def tune_interpreter() -> None:
    # The modules and the caches live long, and by default would be scanned again and again.
    gc.freeze()
    gc.set_threshold(20_000, 20, 50)
    # After each system call the event loop waits this long for a thread that computes.
    sys.setswitchinterval(0.0005)
    if hasattr(_LIBC, "malloc_trim"):  # glibc would give each thread a heap that never shrinks.
        _LIBC.mallopt(_M_ARENA_MAX, 1)


def resident_bytes() -> int:
    """0 where there is no /proc."""
    try:
        return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize()
    except OSError:
        return 0


def _children_bytes() -> int:
    """The memory of the workers and of helm, which counts against the same limit."""
    pages = 0
    for listing in Path("/proc/self/task").glob("*/children"):
        with contextlib.suppress(OSError):  # The thread or a child has just ended.
            for pid in listing.read_text().split():
                _, resident, shared, *_ = Path(f"/proc/{pid}/statm").read_text().split()
                pages += int(resident) - int(shared)
    return pages * resource.getpagesize()


def out_of_threads() -> bool:
    """Whether no further thread can start. Processes count against the same limit."""
    try:
        threading.Thread().start()
    except RuntimeError:
        return True
    return False


def _give_back() -> int:
    gc.collect()
    if hasattr(_LIBC, "malloc_trim"):
        _LIBC.malloc_trim(0)
    return resident_bytes()


async def tend_memory(current: Callable[[], Controllers], mebibytes: int | None) -> None:
    """Until cancelled: pack the caches, free what is unused, and say when memory is short."""
    limit = mebibytes and mebibytes * MEBIBYTE
    floor, calm, owed = resident_bytes(), 0, False
    for ticks in itertools.count():
        await asyncio.sleep(_TICK)
        controllers = current()
        runtime = controllers.runtime
        controllers.pack()
        used, calm = resident_bytes(), calm + 1 if controllers.queue.idle else 0
        owed = owed or used - floor > _WORTH_COLLECTING
        short = bool(limit and used > limit * _FULL)
        # A collection goes through all that is in memory, so it waits for growth or for a lull.
        lull = (owed and calm in _LULLS) or (short and ticks % _LULLS[-1] == 0)
        if calm == _LULLS[-1]:
            runtime.state_secrets.forget_large()
        if lull or used > floor * 1.25:
            used = floor = _give_back()
            owed = calm < _LULLS[-1]
        _note_shortage(runtime, used, limit)


def _note_shortage(runtime: Runtime, used: int, limit: int | None) -> None:
    shortage = ""
    if limit and used + _children_bytes() > limit * _FULL:
        shortage = (
            f"the operator is near its memory limit of {limit // MEBIBYTE} MiB, so new Stacks "
            "wait; raise the limit or add a shard"
        )
    if shortage and not runtime.memory_shortage:
        log.warning(shortage)
    runtime.memory_shortage = shortage
