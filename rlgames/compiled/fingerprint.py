"""A digest of everything that numba compiles into a function.

Numba freezes the global constants and arrays that a function and its callees read, wherever those were defined, and
its own cache key covers only the function's file. So this follows the names that the code uses, and digests values.
"""

import hashlib
import inspect
import sys
import typing
from collections.abc import Iterable, Iterator
from contextlib import suppress
from enum import Enum
from functools import cache
from pathlib import Path
from types import CodeType, FunctionType, ModuleType

import numba
import numpy as np

_LIBRARIES = {"llvmlite", "numba", "numpy", *sys.stdlib_module_names}
_PLAIN = (type(None), int, float, complex, str, bytes, range, slice, Enum, np.generic, np.dtype, numba.types.Type)


def fingerprint(function: FunctionType) -> str:
    """It also covers jit.py, which says how to compile, and whether bounds are checked."""
    walk = _Walk()
    walk.add(bool(numba.config.BOUNDSCHECK))
    walk.add(_file_digest(str(Path(__file__).with_name("jit.py"))))
    walk.add(function)
    return walk.digest.hexdigest()[:12]


class _Walk:
    def __init__(self) -> None:
        self.digest = hashlib.sha256()
        self._numbers: dict[tuple[object, tuple[str, ...]], int] = {}

    def add(self, value: object, names: tuple[str, ...] = ()) -> None:
        """`names` are those in the code that reads the value: of a module, only these attributes count."""
        self._write(type(value).__name__)
        if isinstance(value, _PLAIN):
            self._write(repr(value))
        elif isinstance(value, np.ndarray):
            self._write(f"{value.dtype}{value.shape}{value.flags.c_contiguous}")
            self.digest.update(value.tobytes())
        elif isinstance(value, tuple | list):
            self._add_all([getattr(value, "_fields", None), *value], names)
        elif isinstance(value, dict):
            self._add_all(value.items(), names)
        elif isinstance(value, set | frozenset):
            self._add_all(sorted(value, key=repr), names)
        elif isinstance(value, CodeType):
            self._add_all([value.co_qualname, value.co_code, value.co_consts, value.co_names])
        elif isinstance(value, ModuleType):
            if self._enter(value, value.__name__, names):
                self.add({name: getattr(value, name) for name in names if hasattr(value, name)}, names)
        elif arguments := typing.get_args(value):  # of an annotation
            self._add_all(arguments)
        elif isinstance(value, type):
            self._add_class(value)
        elif isinstance(value, FunctionType):
            self._add_function(value)
        elif callable(value):  # what numba's decorators make of a function, or else a built-in one
            self._write(getattr(value, "__name__", ""))
            self.add(getattr(value, "__wrapped__", None))

    def _add_function(self, function: FunctionType) -> None:
        """Annotations count, since the order of a named tuple's fields is compiled in."""
        code = function.__code__
        self._write(code.co_qualname)
        if self._enter(function, function.__module__):
            names = tuple(sorted(set(_names_in(code))))
            read = {name: function.__globals__[name] for name in names if name in function.__globals__}
            self._add_all([_file_digest(code.co_filename), code, inspect.get_annotations(function)])
            self._add_all([function.__defaults__, function.__kwdefaults__, read, *_closed_over(function)], names)

    def _add_class(self, kind: type) -> None:
        self._write(kind.__qualname__)
        if self._enter(kind, kind.__module__):
            self.add(inspect.get_annotations(kind))
            self.add({name: member for name, member in vars(kind).items() if not name.startswith("__")})

    def _enter(self, value: object, module: str | None, names: tuple[str, ...] = ()) -> bool:
        """Mark a visit, and tell whether to look inside: only once, and not into libraries."""
        is_new = (value, names) not in self._numbers
        self._write(f"{module} {self._numbers.setdefault((value, names), len(self._numbers))}")
        return is_new and str(module).partition(".")[0] not in _LIBRARIES

    def _add_all(self, values: Iterable[object], names: tuple[str, ...] = ()) -> None:
        for value in values:
            self.add(value, names)
        self._write("end")

    def _write(self, text: str) -> None:
        self.digest.update(f"{text}\0".encode())


def _names_in(code: CodeType) -> Iterator[str]:
    """Of the globals and attributes that it reads, with those of its inner functions."""
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)


def _closed_over(function: FunctionType) -> Iterator[object]:
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # the variable has no value yet
            yield cell.cell_contents


@cache
def _file_digest(file: str) -> bytes | None:
    """For what code does not show, such as its decorators' options. A notebook's cell has no file."""
    return hashlib.sha256(Path(file).read_bytes()).digest() if Path(file).is_file() else None
