import signal
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import psutil
import pytest

from rlgames.errors import RunError
from rlgames.games.backgammon import GAME
from rlgames.players import Gnubg
from tests.support import DATA, opened, result_of, turn_of

pytestmark = pytest.mark.gnubg


def engines(parent=None):
    return [child for child in psutil.Process(parent).children() if child.name() == "gnubg"]


def leftovers():
    """Engines and their watchers. Other tests may have left helpers of their own libraries."""
    return [child for child in psutil.Process().children() if child.name() in ("gnubg", "sh")]


def test_it_plays_whole_games_and_is_charged_its_time(rlgames):
    assert rlgames("evaluate", "player=gnubg", "games=600", "out=run").status == 0
    result = result_of("run")
    assert 0.45 < result["ppg"]["mean"] < 0.8
    assert result["cpu_seconds"]["player"] > 10 * result["cpu_seconds"]["opponent"]
    assert not leftovers()


def test_it_looks_as_deep_as_it_is_told(rlgames):
    for plies in (0, 2):
        words = ("player=gnubg", f"player.plies={plies}", f"positions={DATA / 'move_quality.jsonl'}", f"out={plies}")
        assert rlgames("grade", *words).status == 0
    assert result_of("2")["mean_loss"]["mean"] < 0.0003 < result_of("0")["mean_loss"]["mean"] < 0.005


def test_it_uses_loopback_only():
    with closing(opened(Gnubg())):
        (engine,) = engines()
        assert {connection.laddr.ip for connection in engine.net_connections()} == {"127.0.0.1"}


@pytest.mark.parametrize(("number", "cause"), [(signal.SIGKILL, "died"), (signal.SIGSTOP, "did not answer within 3")])
def test_death_or_a_hang_is_an_error(number, cause):
    with closing(opened(Gnubg(timeout=3))) as agent:
        engines()[0].send_signal(number)
        with pytest.raises(RunError, match=cause):
            agent.choose(turn_of(GAME.start))
    assert not leftovers()


def test_a_program_that_fails_to_start_is_an_error(rlgames):
    Path("broken").write_text("#!/bin/sh\nexit 3\n")
    Path("broken").chmod(0o755)
    status, _, message = rlgames("evaluate", "player=gnubg", "player.program=./broken", "games=2")
    assert (status, "GNU Backgammon died" in message) == (1, True)


def test_it_does_not_outlive_a_killed_parent():
    words = ("evaluate", "player=gnubg", "player.plies=2", "threads=1")
    with subprocess.Popen([sys.executable, "-m", "rlgames", *words]) as process:
        while not (found := engines(process.pid)) or not found[0].net_connections():
            assert process.poll() is None
            time.sleep(0.05)
        process.kill()
    for _ in range(200):
        try:
            if found[0].status() == psutil.STATUS_ZOMBIE:
                return
        except psutil.NoSuchProcess:
            return
        time.sleep(0.05)
    found[0].kill()
    pytest.fail("GNU Backgammon is still running")
