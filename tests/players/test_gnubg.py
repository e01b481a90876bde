import signal
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import psutil
import pytest

from rlgames.errors import RunError
from rlgames.games.backgammon import GAME
from rlgames.players import Gnubg
from rlgames.players.gnubg_process import find_gnubg
from tests.processes import Process, wait_until
from tests.support import (
    DATA,
    fails,
    opened,
    played_positions,
    result_of,
    succeeds,
    turn_of,
)

pytestmark = pytest.mark.gnubg


def engines(parent=None):
    return [child for child in psutil.Process(parent).children(recursive=True) if child.name() == "gnubg"]


def is_connected(engine):
    return any(connection.raddr for connection in engine.net_connections())


def leftovers():
    """Engines and their watchers. Other tests may have left helpers of their own libraries."""
    return [child for child in psutil.Process().children() if child.name() in ("gnubg", "sh")]


WRAPPERS = {
    "exec": 'exec {} "$@"',
    "child": '{} "$@"; exit',
    "own group": 'timeout 600 {} "$@"; exit',
}


def wrapper(kind):
    Path("wrapper").write_text(f"#!/bin/sh\n{WRAPPERS[kind].format(find_gnubg('gnubg'))}\n")
    Path("wrapper").chmod(0o755)
    return "./wrapper"


def await_end(process):
    for _ in range(200):
        try:
            if process.status() == psutil.STATUS_ZOMBIE:
                return
        except psutil.NoSuchProcess:
            return
        time.sleep(0.05)
    process.kill()
    pytest.fail(f"{process} was left running")


@pytest.mark.slow
def test_it_plays_whole_games_and_is_charged_its_time(rlgames):
    succeeds(rlgames("evaluate", "player=gnubg", "games=600", "out=run"))
    result = result_of("run")
    assert 0.45 < result["ppg"]["mean"] < 0.8
    assert result["cpu_seconds"]["player"] > 10 * result["cpu_seconds"]["opponent"]
    assert not leftovers()


@pytest.mark.slow
def test_it_looks_as_deep_as_it_is_told(rlgames):
    for plies in (0, 2):
        words = ("player=gnubg", f"player.plies={plies}", f"positions={DATA / 'move_quality.jsonl'}", f"out={plies}")
        succeeds(rlgames("grade", *words))
    assert result_of("2")["mean_loss"]["mean"] < 0.0003 < result_of("0")["mean_loss"]["mean"] < 0.005


def test_it_uses_loopback_only():
    with closing(opened(Gnubg())):
        (engine,) = engines()
        assert {connection.laddr.ip for connection in engine.net_connections()} == {"127.0.0.1"}


@pytest.mark.slow
@pytest.mark.parametrize(("name", "cause"), [("SIGKILL", "died"), ("SIGSTOP", "did not answer within 3")])
def test_death_or_a_hang_is_an_error(name, cause):
    with closing(opened(Gnubg(timeout=3))) as agent:
        engines()[0].send_signal(signal.Signals[name])
        with pytest.raises(RunError, match=cause):
            agent.choose(turn_of(GAME.start))
    assert not leftovers()


def test_a_program_that_fails_to_start_is_an_error(rlgames):
    Path("broken").write_text("#!/bin/sh\nexit 3\n")
    Path("broken").chmod(0o755)
    assert "GNU Backgammon died" in fails(rlgames("evaluate", "player=gnubg", "player.program=./broken", "games=2"))


def test_a_program_that_never_listens_is_an_error(rlgames):
    Path("mute").write_text("#!/bin/sh\nsleep 600 &\necho $! > child\nwait\n")
    Path("mute").chmod(0o755)
    assert "opened a port" in fails(
        rlgames("evaluate", "player=gnubg", "player.program=./mute", "player.timeout=2", "games=2")
    )
    with suppress(psutil.NoSuchProcess):
        await_end(psutil.Process(int(Path("child").read_text())))


def test_it_needs_no_home_folder_and_leaves_no_files(monkeypatch):
    """Engines that start together on a new machine would race to make their folder in the home folder."""
    Path("home").write_text("a file, in which no folder can be made")
    monkeypatch.setenv("HOME", str(Path("home").resolve()))
    Path("temporary").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(Path("temporary").resolve()))
    with closing(opened(Gnubg())) as agent:
        assert len(agent.choose(turn_of(GAME.start))) == 1
    assert not list(Path("temporary").iterdir())


def test_engines_that_start_together_get_ports_of_their_own(monkeypatch):
    """Even on a system that offers the same free port to everyone who asks for one."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        free = probe.getsockname()
    monkeypatch.setattr(socket.socket, "getsockname", lambda _: free)
    with ExitStack() as stack, ThreadPoolExecutor(4) as pool:
        agents = list(pool.map(lambda _: stack.enter_context(closing(opened(Gnubg()))), range(4)))
        assert len({connection.laddr.port for engine in engines() for connection in engine.net_connections()}) == 4
        assert len({agent.choose(turn_of(GAME.start))[0] for agent in agents}) == 1


@pytest.mark.slow
@pytest.mark.parametrize("kind", WRAPPERS)
def test_behind_a_wrapper_it_is_charged_its_time_and_ended(kind):
    with closing(opened(Gnubg(plies=2, program=wrapper(kind)))) as agent:
        (engine,) = engines()
        before = sum(engine.cpu_times()[:2])
        agent.choose(turn_of(*(part[:20] for part in played_positions())))
        assert 0 < agent.child_cpu_seconds() == pytest.approx(sum(engine.cpu_times()[:2]) - before, abs=0.05)
    await_end(engine)
    assert not leftovers()


@pytest.mark.slow
@pytest.mark.parametrize("kind", WRAPPERS)
def test_it_does_not_outlive_a_killed_parent(kind):
    words = ("evaluate", "player=gnubg", "player.plies=2", f"player.program={wrapper(kind)}", "threads=1")
    with Process(*words) as process:
        wait_until(lambda: any(map(is_connected, engines(process.pid))), [process])
        (engine,) = engines(process.pid)
        process.send_signal(signal.SIGKILL)
        process.wait()
    await_end(engine)
