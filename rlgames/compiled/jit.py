"""How functions are compiled and cached."""

import hashlib
import inspect
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba import extending

from rlgames.compiled.clock import off_the_clock

Function = TypeVar("Function", bound=Callable[..., Any])


@cache
def source_digest(marker: bytes = b"") -> bytes:
    """Of the package's source files that hold `marker`."""
    sources = (path.read_bytes() for path in sorted(Path(__file__).parents[1].rglob("*.py")))
    return hashlib.sha256(b"".join(source for source in sources if marker in source)).digest()


def _cache_tag(function: Callable[..., Any]) -> str:
    """What numba's own cache key misses: callees in other files, the functions closed over, and bounds checks."""
    digest = hashlib.sha256(source_digest(b"rlgames.compiled") + bytes([bool(numba.config.BOUNDSCHECK)]))
    for cell in function.__closure__ or ():
        if inspect.isfunction(callee := cell.cell_contents):
            digest.update(f"{callee.__module__}.{callee.__qualname__}{_cache_tag(callee)}".encode())
            digest.update(Path(inspect.getfile(callee)).read_bytes())
        else:
            digest.update(repr(callee).encode())
    return digest.hexdigest()[:12]


def _tagged(function: Function) -> Function:
    """Closures from one source need different names, or their cache files and symbols would collide."""
    function.__qualname__ = f"{function.__name__}_{_cache_tag(function)}"
    return function


@off_the_clock()
def kernel(function: Function) -> Function:
    """Compile an entry point from Python. It is cached on disk and releases the GIL."""
    compiled = numba.njit(nogil=True, error_model="numpy")(_tagged(function))
    try:
        compiled.enable_caching()
    except RuntimeError:  # neither the package nor the user's cache folder can be written
        _say_uncached()
    return cast(Function, compiled)


@cache
def _say_uncached() -> None:
    print("rlgames: every run compiles anew, until NUMBA_CACHE_DIR names a writable folder.", file=sys.stderr)


@off_the_clock()
def helper(function: Function, forceinline: bool = False, allocates: bool = False) -> Function:
    """Make a function callable from kernels. Unless it or a callee `allocates`, it is spared counting references."""
    register = extending.register_jitable(_nrt=allocates, error_model="numpy", forceinline=forceinline)
    return cast(Function, register(_tagged(function) if function.__closure__ else function))


def inline(function: Function) -> Function:
    """A helper that is small or hot enough to be copied into every caller."""
    return helper(function, forceinline=True)


def intrinsic(function: Callable[..., Any]) -> Callable[..., Any]:
    """Define an operation by the LLVM instructions that it becomes."""
    return cast(Callable[..., Any], extending.intrinsic(prefer_literal=True)(function))
