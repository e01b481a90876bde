"""Fixtures that spare the tests of results and folders some work that is not their subject."""

import struct

import pytest
from matplotlib.figure import Figure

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
