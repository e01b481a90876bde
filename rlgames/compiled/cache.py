"""Numba's cache of compiled kernels, with a checksum on each file, so that a damaged one is compiled and written anew.

Numba itself unpickles whatever it finds, and runs the machine code in it. Its one public hook chooses the folder, so
this extends its classes.
"""

import hashlib
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from io import BytesIO
from pathlib import Path
from types import FunctionType
from typing import Any

import numba
from numba.core.caching import FunctionCache, IndexDataCacheFile, NullCache

from rlgames.inputs import RefusedFile, read_bytes

_MOST_MEGABYTES = 256
_CHECKSUM_BYTES = hashlib.sha256().digest_size


def cache_for(function: FunctionType) -> Any:
    """What a dispatcher loads the compiled function from, and saves it to."""
    try:
        return _CheckedCache(function)
    except RuntimeError:  # neither the package nor the user's cache folder can be written
        _say_uncached()
        return NullCache()


class _CheckedCache(FunctionCache):  # type: ignore[misc]
    def __init__(self, function: FunctionType) -> None:
        super().__init__(function)
        self._cache_file = _CheckedFiles(
            self.cache_path, self._impl.filename_base, self._impl.locator.get_source_stamp()
        )

    def _index_key(self, signature: Any, codegen: Any) -> Any:
        """The file's name covers the code and its closure. Numba's own key for a closure can differ in each process."""
        return signature, codegen.magic_tuple()

    def save_overload(self, signature: Any, compiled: Any) -> None:
        try:
            super().save_overload(signature, compiled)
        except OSError:  # such as a full disk
            _say_uncached()


class _CheckedFiles(IndexDataCacheFile):  # type: ignore[misc]
    """A function's index, and a data file for each signature. One that fails its checksum counts as missing."""

    def save(self, key: Any, data: Any) -> None:
        super().save(key, (key, data))

    def load(self, key: Any) -> Any:
        """An index can name another signature's file, after it was started anew or two processes wrote it at once."""
        stored_key, data = super().load(key) or (None, None)
        return data if stored_key == key else None

    def _load_index(self) -> Any:
        return super()._load_index() if _is_intact(Path(self._index_path)) else {}

    def _load_data(self, name: str) -> Any:
        return super()._load_data(name) if _is_intact(Path(self._data_path(name))) else None

    @contextmanager
    def _open_for_write(self, path: str) -> Iterator[BytesIO]:
        """The checksum comes last, where pickle ignores it."""
        yield (content := BytesIO())
        with super()._open_for_write(path) as file:
            file.write(content.getvalue() + _checksum(Path(path), content.getvalue()))


def _is_intact(path: Path) -> bool:
    try:
        stored = read_bytes(path, _MOST_MEGABYTES)
    except (OSError, RefusedFile):
        return False
    return stored[-_CHECKSUM_BYTES:] == _checksum(path, stored[:-_CHECKSUM_BYTES])


def _checksum(path: Path, content: bytes) -> bytes:
    return hashlib.sha256(f"{numba.__version__}/{path.name}/".encode() + content).digest()


@cache
def _say_uncached() -> None:
    print("rlgames: every run compiles anew, until NUMBA_CACHE_DIR names a writable folder.", file=sys.stderr)
