"""Open Sage as a player."""

import os
import subprocess
import sys

import pytest

_PROGRAM = """
import threading
import psutil
from rlgames.games.backgammon import GAME
from rlgames.games.stakes import Stakes
from rlgames.players.sage import SageAgent

threading.Thread.start = None
before = psutil.Process().num_threads()
agent = SageAgent(GAME, 2)
agent._move(GAME.start, 1, None), agent._move(GAME.start, 1, Stakes()), agent._doubles(GAME.start, Stakes())
print(psutil.Process().num_threads() - before)
"""


def test_it_searches_only_in_the_thread_whose_cpu_time_is_counted():
    """In a process of its own, since its native threads stay once they are started."""
    pytest.importorskip("bgsage")
    asked_for_more = os.environ | {"BGBOT_MULTIPLY_THREADS": "4"}
    assert subprocess.check_output([sys.executable, "-c", _PROGRAM], env=asked_for_more, text=True).strip() == "0"
