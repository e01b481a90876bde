"""Fixtures that spare the tests of results and folders some work that is not their subject."""

import struct
from functools import cache

import pytest
from matplotlib.figure import Figure

from rlgames.evaluation.positions.problems import read_problems
from rlgames.evaluation.series import benchmark, sizes
from rlgames.evaluation.shipped import BENCHMARK
from rlgames.games.backgammon import GAME
from rlgames.players import Player

_SAVE_FIGURE = Figure.savefig
_EMPTY_PNG = b"\x89PNG".ljust(16) + struct.pack(">II", 1, 1)


@pytest.fixture(autouse=True)
def unrendered_figures(monkeypatch):
    """Figures are built and their files written, but not rendered: that takes most of a small comparison or report."""
    monkeypatch.setattr(Figure, "savefig", lambda _, file, **__: file.write(_EMPTY_PNG))


@pytest.fixture
def rendered_figures(unrendered_figures, monkeypatch):
    monkeypatch.setattr(Figure, "savefig", _SAVE_FIGURE)


@pytest.fixture
def small_chunks(monkeypatch):
    """Quick players take 4 games at a time, so that a short series has several chunks."""
    monkeypatch.setattr(Player, "chunk_size", 4)


@cache
def _start_of_benchmark():
    return read_problems(GAME, BENCHMARK)[:30]


@pytest.fixture(autouse=True)
def short_benchmark(monkeypatch):
    """A comparison takes only the first rows of the shipped benchmark, which are read once."""

    def read(game, name, key):
        return _start_of_benchmark() if (game, name) == (GAME, BENCHMARK) else read_problems(game, name, key)

    monkeypatch.setattr(benchmark, "read_problems", read)
    monkeypatch.setattr(sizes, "count_of_rows", lambda *file: len(read(*file)))
