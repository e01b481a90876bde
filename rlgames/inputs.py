"""Reading the files that users and folders bring. Each kind has a limit, and a file past it is refused unread."""

import gzip
import json
import re
import stat
import zlib
from pathlib import Path
from typing import Any

import yaml

from rlgames.errors import InputError

MEGABYTE = 2**20
_MOST_YAML_VALUES = 100_000  # once its aliases are written out
_ALIKE_IN_ANY_ENCODING = re.compile(
    rb"""
    (?<![^\s\[\]]) [^\s\[\]\x00\x80-\xff]++ (?:[\s\[\]]+|$)  # an ASCII word, and the spaces or brackets after it
    | (?<=[^\x00]{2}) \x00++ \Z                              # zeros that a program has padded the file with
    """,
    re.VERBOSE,
)


class RefusedFile(InputError):
    """A file is too large, or is not of the kind that it should be."""

    def __init__(self, path: Path, cause: str) -> None:
        super().__init__(path, cause)
        self.cause = cause  # a clause that begins with "it"

    def __str__(self) -> str:
        return "cannot read {}: {}".format(*self.args)


def require_within(path: Path, megabytes: float) -> None:
    """A device or a pipe has no size, and may never end. A missing file is an `OSError`, here and below."""
    status = path.stat()
    if not stat.S_ISREG(status.st_mode):
        raise RefusedFile(path, "it is a folder" if stat.S_ISDIR(status.st_mode) else "it is not a regular file")
    if status.st_size > megabytes * MEGABYTE:
        raise RefusedFile(path, f"it has over {megabytes:,g} MB")


def read_bytes(path: Path, megabytes: float) -> bytes:
    require_within(path, megabytes)
    with path.open("rb") as file:
        return file.read(path.stat().st_size)  # and no more, whatever a file of the system's would give


def _unpacked(path: Path, megabytes: float) -> bytes:
    require_within(path, megabytes)
    content = bytearray()
    with gzip.open(path) as file:
        try:
            while len(content) <= megabytes * MEGABYTE and (piece := file.read(MEGABYTE)):
                content += piece
        except (gzip.BadGzipFile, EOFError, zlib.error):
            raise RefusedFile(path, "it is not a whole gzip file") from None
    if len(content) > megabytes * MEGABYTE:
        raise RefusedFile(path, f"it has over {megabytes:,g} MB, once unpacked")
    return bytes(content)


def read_text(path: Path, megabytes: float) -> str:
    """A file that a person or another program saved, in whichever encoding. One that ends in .gz is unpacked."""
    content = _unpacked(path, megabytes) if path.suffix.lower() == ".gz" else read_bytes(path, megabytes)
    if content.isascii() and b"\0" not in content:
        return content.decode()
    import chardet  # slow to import

    telling = _ALIKE_IN_ANY_ENCODING.sub(b"", content)  # pages of moves would drown the few accents in two names
    encoding = chardet.detect(
        telling,
        max_bytes=len(telling) + 1,
        encoding_era=chardet.EncodingEra.MODERN_WEB,
        exclude_encodings=["cp1257", "iso8859-13"],  # the Baltic ones would take the ë of Zoë, Joël and Michaël
    )
    try:
        return content.decode(str(encoding["encoding"]))
    except (LookupError, UnicodeDecodeError):
        before, zero, _ = content.partition(b"\0")
        line = before.count(b"\n") + 1
        raise RefusedFile(path, "it is not text" + f": line {line} has a zero byte" * bool(zero)) from None


def read_json(path: Path, megabytes: float) -> Any:
    """A file that rlgames wrote."""
    content = read_bytes(path, megabytes)
    try:
        return json.loads(content)
    except (ValueError, RecursionError):
        raise RefusedFile(path, "it is not JSON") from None


def read_yaml_text(path: Path, megabytes: float) -> str:
    """Text that is plain YAML, and safe to load: a few nested aliases could stand for more values than memory holds."""
    text = read_text(path, megabytes)
    try:
        nodes, letters = [yaml.compose(text, yaml.SafeLoader)], 0
        for node in nodes:  # which grows as it goes
            if isinstance(node, yaml.SequenceNode):
                nodes += node.value
            elif isinstance(node, yaml.MappingNode):
                nodes += [part for pair in node.value for part in pair]
            elif node and (letters := letters + len(node.value)) > megabytes * MEGABYTE:
                raise RefusedFile(path, f"it has over {megabytes:,g} MB, with its aliases written out")
            if len(nodes) > _MOST_YAML_VALUES:
                raise RefusedFile(path, f"it holds over {_MOST_YAML_VALUES:,} values, with its aliases written out")
        yaml.safe_load(text)
    except RefusedFile:
        raise
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise RefusedFile(path, f"it is not plain YAML: {' '.join(str(error).split())}") from None
    return text
