"""A kernel is compiled anew when anything that it froze has changed, and otherwise comes from the cache."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from rlgames.compiled.fingerprint import fingerprint
from rlgames.compiled.jit import kernel

VALUES = """
from typing import NamedTuple
import numpy as np
MOST = 3
TABLE = np.arange(2000)
PAIR = (1, np.array([2]))
DEFAULT = 4
INSIDE = 5
CLOSED = 6
LISTED = 7
UNUSED = 8
class Point(NamedTuple):
    x: int
    y: int
"""
RULES = """
import values
from values import CLOSED, DEFAULT, LISTED, MOST, PAIR, TABLE, Point
from rlgames.compiled.jit import helper, kernel

def adder(number):
    return helper(lambda total: total + number)

def total(point: Point):
    return add(later()) + values.INSIDE + point.x + sum([LISTED for _ in range(2)])

@helper
def later(extra=DEFAULT):
    return MOST + TABLE[1000] + PAIR[1][0] + extra

add = adder(CLOSED)
"""
NIM = """
import numpy as np
from values import MOST
from rlgames.compiled.jit import inline, kernel
from rlgames.games.batch import batch, moves_of
from rlgames.games.contract import ONGOING, Game

@kernel
def most():
    return limit()

@inline
def limit():
    return MOST

@inline
def moves(state, event, out):
    for i in range(limit()):
        out[i] = i + 1
    return limit()

@inline
def apply(state, move):
    state[0] -= move

@inline
def result(state):
    return 1 if state[0] <= 0 else ONGOING

GAME = Game(name="nim", start=np.array([10]), max_moves=9, moves=moves, apply=apply, result=result, draw=str)
print(len(moves_of(GAME, GAME.start, 0)), most(), len(most.stats.cache_misses | batch(GAME).expand.stats.cache_misses))
"""


@pytest.fixture
def fingerprint_with(monkeypatch):
    def call(values):
        module, rules = type(sys)("values"), {"__name__": "rules"}
        exec(values, vars(module))
        monkeypatch.setitem(sys.modules, "values", module)
        exec(RULES, rules)
        return fingerprint(rules["total"])

    return call


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("MOST = 3", "MOST = 2"),
        ("MOST = 3", "MOST = 3.0"),
        ("np.arange(2000)", "np.arange(2000); TABLE[1000] = 0"),
        ("np.arange(2000)", "np.arange(2000).view(np.uint64)"),
        ("np.array([2])", "np.array([3])"),
        ("DEFAULT = 4", "DEFAULT = 0"),
        ("INSIDE = 5", "INSIDE = 0"),
        ("CLOSED = 6", "CLOSED = 0"),
        ("LISTED = 7", "LISTED = 0"),
        ("x: int\n    y: int", "y: int\n    x: int"),
    ],
)
def test_every_frozen_value_counts(fingerprint_with, old, new):
    assert fingerprint_with(VALUES.replace(old, new)) != fingerprint_with(VALUES)


def test_a_value_that_is_not_read_does_not_count(fingerprint_with):
    assert fingerprint_with(VALUES.replace("UNUSED = 8", "UNUSED = 9")) == fingerprint_with(VALUES)


@pytest.mark.slow
def test_a_game_follows_a_constant_in_a_neighbouring_file():
    Path("nim.py").write_text(NIM)

    def run(values):
        Path("values.py").write_text(values)
        environment = os.environ | {"NUMBA_CACHE_DIR": str(Path("cache").resolve()), "PYTHONHASHSEED": "random"}
        return subprocess.check_output([sys.executable, "-B", "nim.py"], env=environment, text=True).split()

    assert run("MOST = 3") == ["3", "3", "2"]
    assert run("MOST = 3\nOTHER = 1") == ["3", "3", "0"]
    assert run("MOST = 2") == ["2", "2", "2"]


TWICE = """
from rlgames.compiled.jit import kernel

@kernel
def twice(number):
    return 2 * number
"""


def new_kernel():
    """As a new process would have it, with nothing but the files in __pycache__."""
    Path("twice.py").write_text(TWICE)
    exec(compile(TWICE, Path("twice.py").resolve(), "exec"), names := {"__name__": __name__})
    return names["twice"]


def flipped(content, place):
    return content[:place] + bytes([content[place] ^ 4]) + content[place + 1 :]


DAMAGES = {
    "emptied": lambda content: b"",
    "truncated": lambda content: content[: len(content) // 2],
    "zeroed": lambda content: bytes(len(content)),
    "zeroed in part": lambda content: content[:200] + bytes(100) + content[300:],
    "first bit": lambda content: flipped(content, 0),
    "middle bit": lambda content: flipped(content, len(content) // 5),
}


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
@pytest.mark.parametrize("damage", DAMAGES)
def test_a_damaged_file_is_compiled_again_and_replaced(suffix, damage):
    (first := new_kernel())(1)
    (path,) = Path(first.stats.cache_path).glob(f"twice.*.{suffix}")
    path.write_bytes(DAMAGES[damage](path.read_bytes()))
    for compilations in (1, 0):
        assert (twice := new_kernel())(21) == 42
        assert len(twice.stats.cache_misses) == compilations


def test_an_index_that_names_the_code_of_another_signature_is_not_followed():
    (first := new_kernel())(1)
    (index,) = Path(first.stats.cache_path).glob("twice.*.nbi")
    for_integers = index.read_bytes()
    index.unlink()
    new_kernel()(0.5)
    index.write_bytes(for_integers)
    assert repr(new_kernel()(21)) == "42"


def test_a_kernel_that_holds_another_in_its_closure_comes_from_the_cache():
    def built(factor):
        @kernel
        def scaled(number):
            return factor * number

        @kernel
        def one_more(number):
            return scaled(number) + 1

        return one_more

    assert (built(2)(5), built(3)(5)) == (11, 16)
    assert (again := built(2))(5) == 11
    assert not again.stats.cache_misses


def test_a_kernel_runs_although_its_file_cannot_be_replaced():
    (first := new_kernel())(1)
    (path,) = Path(first.stats.cache_path).glob("twice.*.nbc")
    path.unlink()
    path.mkdir()
    assert new_kernel()(21) == 42
