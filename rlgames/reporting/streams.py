"""Standard streams that cannot end the work, whatever their encoding, and also when nobody reads them any more."""

import errno
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout, suppress
from typing import Any, TextIO, cast

from rlgames.text import printable

# A closed pipe, socket or terminal. Windows reports a closed pipe as an invalid argument.
_CLOSED = (errno.EPIPE, errno.ECONNRESET, errno.EIO, *([errno.EINVAL] if sys.platform == "win32" else []))


def is_closure(error: OSError) -> bool:
    return isinstance(error, BrokenPipeError) or error.errno in _CLOSED


def say(text: str, stream: TextIO | None = None) -> None:
    """Print a line that may hold a user's text, to standard output unless another stream is given."""
    print(printable(text), file=stream or sys.stdout, flush=True)


class Output:
    """Stands for a text stream. Once its reader has gone, what is written is dropped."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self.has_reader = True

    @classmethod
    def of(cls, stream: "TextIO | Output") -> "Output":
        return stream if isinstance(stream, Output) else cls(stream)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def encodable(self, text: str) -> str:
        """The stream's own error handling comes first. What that refuses is escaped, as Python does on stderr."""
        if encoding := getattr(self._stream, "encoding", None):
            try:
                text.encode(encoding, getattr(self._stream, "errors", None) or "strict")
            except UnicodeEncodeError:
                return text.encode(encoding, "backslashreplace").decode(encoding)
        return text

    def write(self, text: str) -> int:
        with self._noticing_closure():
            self._stream.write(self.encodable(text))
        return len(text)

    def writelines(self, lines: Iterable[str]) -> None:
        self.write("".join(lines))

    def flush(self) -> None:
        with self._noticing_closure():
            self._stream.flush()

    @contextmanager
    def _noticing_closure(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            if not is_closure(error):
                raise
            self.has_reader = False
            # Python flushes the stream again at exit, so its descriptor, if it has one, must lead somewhere.
            with suppress(OSError, AttributeError), open(os.devnull, "wb") as nowhere:  # noqa: PTH123
                os.dup2(nowhere.fileno(), self._stream.fileno())


@contextmanager
def guarded_output() -> Iterator[None]:
    """Make an `Output` of stdout and stderr, for all that prints: also Hydra, warnings and a user's own code."""
    with ExitStack() as stack:
        for stream, redirect in ((sys.stdout, redirect_stdout), (sys.stderr, redirect_stderr)):
            if stream is not None:  # as it is when the program starts with that descriptor closed
                output = Output.of(stream)
                stack.enter_context(redirect(cast(TextIO, output)))
                stack.callback(output.flush)
        yield
