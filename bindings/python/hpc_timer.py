"""Python regions in the call tree of a Rust library that uses hpc-timer.

    import hpc_timer, solver
    hpc_timer.attach(solver)

    with hpc_timer.region("assemble"):
        solver.assemble()

The library needs the crate hpc-timer-c. Until one is attached, regions only run their code.
"""

from __future__ import annotations

import ctypes
import functools
import inspect
import math
import multiprocessing.util
import os
import sys
import warnings
from types import ModuleType
from typing import Any, Callable, TypeVar

__all__ = ["attach", "finish", "record", "region", "report", "reset", "rows", "save", "timed", "work"]

_Function = TypeVar("_Function", bound=Callable[..., Any])
_FIGURES: tuple[str, ...] = ("total_s", "self_s", "mean_s", "min_s", "max_s", "flops", "bytes")


class _Row(ctypes.Structure):
    _fields_ = [
        ("name", ctypes.c_char_p),
        ("depth", ctypes.c_int),
        ("is_estimate", ctypes.c_int),
        ("calls", ctypes.c_uint64),
        *((figure, ctypes.c_double) for figure in _FIGURES),
    ]


_Visitor = ctypes.CFUNCTYPE(None, ctypes.POINTER(_Row), ctypes.c_void_p)
_library: ctypes.PyDLL | None = None


def attach(library: ModuleType | str | os.PathLike[str]) -> None:
    """Record into this extension module, or the shared library at this path. Call it once, before any region."""
    global _library
    path: str = os.fspath(library.__file__ if isinstance(library, ModuleType) else library)
    # Unlike CDLL, PyDLL keeps the interpreter's lock, so a region gives no other thread a turn.
    loaded = ctypes.PyDLL(path)
    if not hasattr(loaded, "hpc_timer_begin"):
        raise ImportError(f"{path} does not export hpc-timer's C functions: add `use hpc_timer_c as _;` to its crate")
    if _library is not None and _library._handle != loaded._handle:
        raise RuntimeError(f"hpc_timer is attached to {_library._name} already")
    loaded.hpc_timer_work.argtypes = [ctypes.c_double, ctypes.c_double]
    if _library is None:
        multiprocessing.util.register_after_fork(loaded, _finish_with_the_worker)
        _library = loaded


def _finish_with_the_worker(_library: ctypes.PyDLL) -> None:
    """A worker of `multiprocessing` leaves by `os._exit`, but runs these finalizers first."""
    multiprocessing.util.Finalize(None, finish, exitpriority=-sys.maxsize)


def _attached() -> ctypes.PyDLL:
    if _library is None:
        raise RuntimeError("hpc_timer has no library yet: call hpc_timer.attach(your_extension) first")
    return _library


def _handle(name: str, file: str, line: int) -> int:
    """Give 0 if there is no library yet."""
    if _library is None:
        warnings.warn("hpc_timer records nothing until hpc_timer.attach() is called")
        return 0
    # A lone surrogate goes through as bytes that are not UTF-8, and gets the library's note.
    text: bytes = name.replace("\0", "\ufffd").encode(errors="surrogatepass")
    return _library.hpc_timer_region_at(text, os.fsencode(file), line)


class region:
    """A context manager that times its block. The block must not `await` or `yield`."""

    def __init__(self, name: str, flops: float = 0, bytes: float = 0) -> None:
        caller = sys._getframe(1)
        self._handle: int = _handle(name, caller.f_code.co_filename, caller.f_lineno)
        self._work: tuple[float, float] = (float(flops), float(bytes))

    def __enter__(self) -> None:
        if self._handle:
            _library.hpc_timer_begin(self._handle)
            if any(self._work):
                _library.hpc_timer_work(*self._work)

    def __exit__(self, *exception: object) -> None:
        if self._handle:
            _library.hpc_timer_end(self._handle)


def timed(function: _Function | str | None = None, *, name: str | None = None) -> Any:
    """A decorator that times each call: `@timed`, or `@timed("name")` in place of the function's own name."""
    if function is None or isinstance(function, str):
        return functools.partial(timed, name=function or name)
    pauses = (inspect.iscoroutinefunction, inspect.isgeneratorfunction, inspect.isasyncgenfunction)
    if any(test(function) for test in pauses):
        raise TypeError(f"cannot time {function.__qualname__}, which pauses: time the plain functions that it calls")
    code = getattr(function, "__code__", None)
    place: tuple[str, int] = (code.co_filename, code.co_firstlineno) if code else ("", 0)
    label: str = name or getattr(function, "__qualname__", repr(function))
    handle: int = 0

    @functools.wraps(function)
    def wrapper(*arguments: Any, **keywords: Any) -> Any:
        nonlocal handle
        # A function is often decorated before the library is attached.
        own = handle = handle or _handle(label, *place)
        if not own:
            return function(*arguments, **keywords)
        _library.hpc_timer_begin(own)
        try:
            return function(*arguments, **keywords)
        finally:
            _library.hpc_timer_end(own)

    return wrapper


def work(flops: float = 0, bytes: float = 0) -> None:
    """Add work to the innermost Python region of this thread."""
    if _library is not None:
        _library.hpc_timer_work(flops, bytes)


def rows() -> list[dict[str, Any]]:
    """Give the call tree so far, with a dict for each path, as `pandas.DataFrame` takes. Unknown figures are None."""
    found: list[dict[str, Any]] = []
    names: list[str] = []

    def visit(pointer: Any, _data: object) -> None:
        row: _Row = pointer.contents
        names[row.depth :] = [row.name.decode()]
        figures = {key: None if math.isnan(value := getattr(row, key)) else value for key in _FIGURES}
        place = {"path": "/".join(names), "name": names[-1], "depth": row.depth}
        found.append({**place, "calls": row.calls, **figures, "is_estimate": bool(row.is_estimate)})

    _attached().hpc_timer_each_row(_Visitor(visit), None)
    return found


def record() -> None:
    """Switch recording on, in a library that was built with the feature `standby`."""
    if _attached().hpc_timer_record() != 0:
        raise RuntimeError("hpc_timer could not start recording; the cause is on stderr")


def save(path: str | os.PathLike[str]) -> None:
    """Save the profile so far."""
    if _attached().hpc_timer_save(os.fsencode(path)) != 0:
        raise OSError(f"hpc_timer could not save {os.fspath(path)}; the cause is on stderr")


def report() -> None:
    """Print the call tree and the flat profile so far to the process's stderr."""
    _attached().hpc_timer_report()


def reset() -> None:
    """Forget everything so far, as after a warm-up."""
    _attached().hpc_timer_reset()


def finish() -> None:
    """Give the output that the settings ask for now, in place of at exit."""
    _attached().hpc_timer_finish()
