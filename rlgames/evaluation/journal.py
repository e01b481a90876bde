"""A file that grows by one line of JSON for each finished piece of work."""

import json
import os
from pathlib import Path
from typing import Any

from rlgames.errors import InputError
from rlgames.folders import naming
from rlgames.settings import changes_between

_FORMAT_VERSION = 1


class Journal:
    def __init__(self, path: Path, header: dict[str, Any]) -> None:
        """Read what is there, which must have been started with the same header. A torn last line is dropped."""
        self._path = path
        header = {"format_version": _FORMAT_VERSION, **header}
        content = path.read_bytes() if path.exists() else b""
        whole = content[: content.rfind(b"\n") + 1]
        try:
            stored, *self.entries = [dict(json.loads(line)) for line in whole.splitlines()] or [header]
        except (ValueError, TypeError) as error:
            raise InputError(f"resume: {path} is damaged: {error}") from None
        if causes := changes_between(stored, header):
            raise InputError(f"resume: a comparison keeps its settings and networks: {causes}")
        if content != whole:
            os.truncate(path, len(whole))
        if not whole:
            self._write(header)

    def add(self, entry: dict[str, Any]) -> None:
        self._write(entry)
        self.entries.append(entry)

    def _write(self, entry: dict[str, Any]) -> None:
        with naming(self._path), self._path.open("ab") as file:
            file.write(json.dumps(entry).encode() + b"\n")
