"""Text, tables and progress. Output that is not a terminal gets plain lines."""

import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from typing import Protocol

from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn
from rich.table import Table

from rlgames.stats import Estimate

_PLAIN_WIDTH = 200
_FIRST_LINE_SECONDS = 5.0
_LINE_SECONDS = 20.0


class Advance(Protocol):
    def __call__(self, done: float, note: str = "") -> None: ...


class Terminal:
    def __init__(self, quiet: bool = False) -> None:
        self._console = Console(quiet=quiet, markup=False, highlight=False, emoji=False)
        if not self._console.is_terminal:
            self._console.width = _PLAIN_WIDTH

    def say(self, text: str = "") -> None:
        self._console.print(text, soft_wrap=True)

    def table(self, headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
        table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
        for number, heading in enumerate(headings):
            table.add_column(heading, justify="right" if number else "left", overflow="fold")
        for row in rows:
            table.add_row(*row)
        self._console.print(table)

    @contextmanager
    def progress(self, title: str, done: float = 0.0) -> Iterator[Advance]:
        """Show work that has reached the share `done`. The function that this yields takes each later share."""
        if not self._console.is_terminal:
            yield _Lines(self, title, done)
            return
        columns = (
            TextColumn("{task.description}", markup=False),
            BarColumn(bar_width=20),
            TaskProgressColumn(),
            TimeRemainingColumn(),
            TextColumn("{task.fields[note]}", markup=False),
        )
        with Progress(*columns, console=self._console, transient=True, refresh_per_second=2) as bar:
            task = bar.add_task(title, total=1, note="")
            bar.reset(task, completed=done)  # type: ignore[arg-type]
            yield lambda done, note="": bar.update(task, completed=done, note=note)


class _Lines:
    """Progress as a line now and then."""

    def __init__(self, terminal: Terminal, title: str, done: float) -> None:
        self._terminal, self._title, self._first = terminal, title, done
        self._started = time.monotonic()
        self._next = self._started + _FIRST_LINE_SECONDS

    def __call__(self, done: float, note: str = "") -> None:
        now = time.monotonic()
        if now >= self._next and self._first < done < 1:
            self._next = now + _LINE_SECONDS
            left = duration((now - self._started) * (1 - done) / (done - self._first))
            self._terminal.say(f"{self._title}: {done:.0%}, about {left} left. {note}".rstrip())


def duration(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))


def percent(estimate: Estimate) -> str:
    return f"{estimate.mean:.1%} [{estimate.low:.1%}, {estimate.high:.1%}]"


def points(estimate: Estimate, digits: int = 3) -> str:
    return f"{estimate.mean:+.{digits}f} [{estimate.low:+.{digits}f}, {estimate.high:+.{digits}f}]"
