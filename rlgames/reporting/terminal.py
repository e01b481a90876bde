"""Text, tables and progress. Output that is not a terminal gets plain lines."""

import io
import math
import shlex
import shutil
import subprocess
import sys
import sysconfig
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Protocol, TextIO, cast

from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn
from rich.table import Table
from rich.text import Text

from rlgames.compiled.notice import on_first_compile
from rlgames.errors import InputError
from rlgames.own_code import is_own
from rlgames.reporting.streams import Output, is_closure
from rlgames.text import one_line, printable

if TYPE_CHECKING:
    from rlgames.stats import Estimate  # slow to import

_PIECES = {"X": "bold bright_red", "O": "bold cyan"}
_PLAIN_WIDTH = 100
_KEY_WIDTH = 40  # to which a column of names may be wrapped
_GAP = 3  # between columns
_FIRST_LINE_SECONDS = 5.0
_LINE_SECONDS = 20.0
_LEAST_PROGRESS = 1e-7  # less is rounding, and gives no time left that can be shown
_START_UP_SHARE, _START_UP_SECONDS = 0.01, 60.0  # until one is passed, the pace so far is mostly that of compiling


class Advance(Protocol):
    def __call__(self, done: float, note: str = "", seconds_left: float | None = None) -> None:
        """Take the share of the work that is done. The time left is extrapolated unless it is given."""


class Terminal:
    def __init__(self, quiet: bool = False) -> None:
        stream = getattr(sys.stdout, "rich_proxied_file", sys.stdout)  # the real one, also while a bar is shown
        self._output = Output.of(io.StringIO() if stream is None else stream)
        self._console = Console(
            file=cast(TextIO, self._output), quiet=quiet, markup=False, highlight=False, emoji=False
        )
        if not self._console.is_terminal:
            self._console.width = _PLAIN_WIDTH

    def say(self, text: str = "") -> None:
        self._console.print(printable(text), soft_wrap=True)

    def explaining_waits(self) -> AbstractContextManager[None]:
        """If anything is compiled in this block, say so once."""
        return on_first_compile(lambda: self.say("Compiling, which can take a minute. Later runs reuse the result."))

    def board(self, drawing: str) -> None:
        """Colour the pieces, which are the lone letters X and O."""
        text = Text(f"\n{printable(drawing)}\n")
        for piece, style in _PIECES.items():
            text.highlight_regex(rf"(?<!\S){piece}(?![^\s:])", style)
        self._console.print(text, soft_wrap=True)

    def ask(self, prompt: str) -> str | None:
        """One line from the user, or None at the end of the input, or if nobody can read the prompt."""
        prompt = printable(prompt)
        if not self._output.isatty():  # `input` would not notice that a pipe is closed
            print(prompt, end="", file=self._output, flush=True)
            prompt = ""
        if not self._output.has_reader:
            return None
        try:
            answer = input(prompt)
        except EOFError:
            self.say()
            return None
        except OSError as error:
            if not is_closure(error):
                raise
            return None
        except UnicodeDecodeError:
            raise InputError("the input is not text in this terminal's encoding") from None
        if not sys.stdin.isatty():
            self.say()  # nothing echoes the end of the line
        return answer.strip()

    def lines(self, table: Sequence[dict[str, str]], keys: int = 1) -> None:
        """A table that is given as each line's cells by heading."""
        self.table(list(table[0]), [list(line.values()) for line in table], keys)

    def table(self, headings: Sequence[str], rows: Iterable[Sequence[str]], keys: int = 1) -> None:
        """A table that is too wide for the terminal is shown in parts, each with the first `keys` columns."""
        lines = ([self._output.encodable(one_line(cell)) for cell in line] for line in (headings, *rows))
        every = list(zip(*lines, strict=True))
        parts = [every[:keys]]
        for column in every[keys:]:
            widths = [max(map(cell_len, each)) for each in [*parts[-1], column]]
            width = sum(min(each, _KEY_WIDTH) for each in widths[:keys]) + sum(widths[keys:]) + _GAP * (len(widths) - 1)
            if width > self._console.width and len(parts[-1]) > keys:
                parts.append(every[:keys])
            parts[-1].append(column)
        for columns in parts:
            table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
            for number, column in enumerate(columns):
                no_wrap = number >= keys and len(columns) > keys + 1
                table.add_column(column[0], justify="right" if number else "left", overflow="fold", no_wrap=no_wrap)
            for row in zip(*(column[1:] for column in columns), strict=True):
                table.add_row(*row)
            self._console.print("", table)
        self.say()

    @contextmanager
    def progress(self, title: str, done: float = 0.0) -> Iterator[Advance]:
        """Show work that has reached the share `done`: as a bar in a terminal, and else as a line now and then."""
        first, started = done, time.monotonic()
        next_line = started + _FIRST_LINE_SECONDS
        columns = [TextColumn("{task.fields[title]}", markup=False), BarColumn(bar_width=20)]
        columns.append(TextColumn("{task.description}", markup=False))
        # While a bar is shown, what others print goes through the console, to appear above the bar.
        shares_screen = sys.stderr is not None and sys.stderr.isatty()
        bar = Progress(
            *columns, console=self._console, transient=True, refresh_per_second=2, redirect_stderr=shares_screen
        )
        # A bar swaps sys.stdout, so the bars of two threads would leave it swapped.
        has_bar = self._console.is_terminal and threading.current_thread() is threading.main_thread()
        task = bar.add_task("", total=1, completed=0, title=one_line(title))

        def advance(done: float, note: str = "", seconds_left: float | None = None) -> None:
            nonlocal next_line
            now = time.monotonic()
            if not first + _LEAST_PROGRESS < done < 1:
                return
            left = (now - started) * (1 - done) / (done - first) if seconds_left is None else seconds_left
            is_starting = seconds_left is None and done - first < _START_UP_SHARE and now - started < _START_UP_SECONDS
            forecast = "" if is_starting else f", about {duration(left)} left"
            text = f"{done:.0%}{forecast}. {one_line(note)}".rstrip()
            bar.update(task, completed=done, description=text)
            if not has_bar and now >= next_line:
                next_line = now + _LINE_SECONDS
                self.say(f"{title}: {text}")

        with bar if has_bar and not self._console.quiet else nullcontext():
            yield advance


def duration(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))


def percent(estimate: "Estimate") -> str:
    return f"{estimate.mean:.1%} [{estimate.low:.1%}, {estimate.high:.1%}]"


def points(estimate: "Estimate", digits: int = 3) -> str:
    """A signed mean, with its interval if that has an end."""
    if estimate.low == -math.inf and estimate.high == math.inf:
        return f"{estimate.mean:+.{digits}f} [no interval]"
    return f"{estimate.mean:+.{digits}f} [{estimate.low:+.{digits}f}, {estimate.high:+.{digits}f}]"


def count_cell(number: float | None) -> str:
    """A count for a table. It is empty for 0, so that a column of zeros can be left out."""
    return f"{number:,}" if number else ""


def loss_text(estimate: "Estimate") -> str:
    return f"{estimate.mean:.4f} [{estimate.low:.4f}, {estimate.high:.4f}]"


def pr_text(estimate: "Estimate", sign: str = "") -> str:
    return f"{estimate.mean:{sign}.3f} [{estimate.low:{sign}.3f}, {estimate.high:{sign}.3f}]"


def program(name: str) -> str:
    """How to call one of this environment's programs, whether or not the environment is active."""
    installed = shutil.which(name, path=sysconfig.get_path("scripts"))
    return name if installed in (None, shutil.which(name)) else shell_words([str(installed)])


def shell_words(words: Iterable[str]) -> str:
    """Quoted for this system's shell."""
    return subprocess.list2cmdline(words) if sys.platform == "win32" else shlex.join(words)


def resume_command(command: str, folder: Path | str, code: Iterable[str], cluster: str | None = None) -> str:
    """The command that resumes a run, with what its folder cannot supply: the names of own code, and the cluster."""
    trust = ",".join(sorted(set(filter(is_own, code))))
    words = [f"resume={folder}", *[f"trust=[{trust}]"] * bool(trust), *[f"cluster={cluster}"] * bool(cluster)]
    return f"{program('rlgames')} {command} {shell_words(words)}"
