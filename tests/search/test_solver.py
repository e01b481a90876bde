"""Solved games: their tables, the cache of those, and the player `perfect`."""

import os
import shutil
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from filelock import FileLock

import rlgames as library
from experiments.exhaustive import lost_lines
from rlgames.compiled.jit import inline
from rlgames.errors import InputError
from rlgames.games import load_game
from rlgames.games.batch import batch
from rlgames.games.contract import Numbering
from rlgames.games.reading import read_situation
from rlgames.models.tensor_files import read_tensors, write_tensors
from rlgames.parallel import Stopped
from rlgames.players import Perfect
from rlgames.players.loaded import LoadedPlayers
from rlgames.search import solver, tables
from rlgames.search.graph import NO_STATE, graph
from rlgames.search.trained import FrozenNetwork
from tests.processes import Process, all_succeed, wait_until
from tests.support import (
    ROOT,
    fails,
    full_disk,
    opened,
    refused,
    result_of,
    rows,
    succeeds,
    turn_of,
)
from tests.toy_games import WALK

slow = pytest.mark.slow
ANALYZE = ("analyze", "game=hypergammon_1", "player=perfect", "dice=31")


@pytest.fixture
def cache(monkeypatch):
    """An empty one. Calling it forgets the tables in memory, and gives the path of hypergammon_1's."""
    monkeypatch.setenv("RLGAMES_CACHE_DIR", str(Path("cache").resolve()))

    def forget():
        tables._loaded.clear()
        return Path("cache/hypergammon_1.safetensors")

    return forget


@pytest.mark.parametrize("checkers", [1, pytest.param(2, marks=slow)])
def test_the_tables_agree_with_gnu_backgammons(checkers):
    loaded = LoadedPlayers.prepare(f"hypergammon_{checkers}", [Perfect()])
    wanted = [row for row in rows("hypergammon") if row["checkers"] == checkers]
    found = FrozenNetwork(loaded.table).outcomes(np.array([loaded.game.parse(row["position"]).state for row in wanted]))
    chances = np.stack([found[:, :3].sum(1), found[:, :2].sum(1), found[:, 0], found[:, 4:].sum(1), found[:, 5]], 1)
    assert len(wanted) >= 40
    np.testing.assert_allclose(chances, [row["chances"] for row in wanted], atol=2e-4)


@pytest.mark.parametrize(
    ("name", "states"),
    [
        ("hypergammon_1", 26 * 25 - 24),
        pytest.param("tic_tac_toe", 5478, marks=slow),
        pytest.param(
            "hypergammon", 7_959_904 - 3276, marks=slow
        ),  # Tom Keith's count, less those that the opponent has won
    ],
)
def test_each_state_has_one_number(name, states):
    game = load_game(name)
    nodes = np.flatnonzero(graph(game).results != NO_STATE).astype(np.int32)
    assert len(nodes) == states
    after = graph(game).states_of(nodes := nodes[:: 1 + states // 100_000].copy())
    assert np.array_equal(graph(game).nodes_of(after), nodes)
    assert game.are_possible(batch(game).positions_after(after)).all()


@slow
def test_perfect_never_loses_at_tic_tac_toe_and_wins_as_soon_as_it_can():
    loaded = LoadedPlayers.prepare("tic_tac_toe", [Perfect()])
    assert lost_lines(FrozenNetwork(loaded.table)) == 0
    assert FrozenNetwork(loaded.table).outcomes(loaded.game.start[None]).tolist() == [[0, 1, 0]]
    agent, turn = opened(Perfect(), "tic_tac_toe"), turn_of(read_situation(loaded.game, "125").state)
    assert agent.choose(turn)[0] == agent.rank(turn)[0].move == 9  # every move loses, and all others at once


@inline
def _walk_number(state):
    return 2 * state[0] + state[1]


@inline
def _walk_state(number, state):
    state[0], state[1] = number // 2, number % 2
    return number != 0


@slow
def test_a_game_with_cycles_is_solved_and_a_wrong_numbering_refused():
    game = replace(WALK, start=np.array([2, 0]), numbering=Numbering(8, _walk_number, _walk_state))
    solution = solver.solve(game, 1, solver.SolverProgress.at_start(game), lambda _: None, lambda _: None)
    assert game.outcomes.equity(solution.outcomes[1:]).tolist() == [1, -1, 1, -1, 1, -1, 1]
    with pytest.raises(InputError, match="must give each afterstate a number"):
        graph(replace(game, numbering=Numbering(4, _walk_number, _walk_state)))


@slow
def test_the_sweeps_of_a_large_game_are_the_same_on_any_number_of_threads(monkeypatch):
    monkeypatch.setattr(solver, "_BLOCKS", 16)
    game = load_game("hypergammon_2")
    one, two = (solver.SolverProgress.at_start(game) for _ in range(2))

    def stop_after_two(progress):
        if progress.sweeps == 2:
            raise Stopped

    for threads, progress in ((1, one), (2, two)):
        with pytest.raises(Stopped):
            solver.solve(game, threads, progress, stop_after_two, lambda _: None)
    assert np.array_equal(one.values, two.values)
    assert not np.array_equal(one.values, solver.SolverProgress.at_start(game).values)


def test_the_solution_is_the_same_on_any_number_of_threads():
    game = load_game("hypergammon_1")
    one, two = (
        solver.solve(game, n, solver.SolverProgress.at_start(game), lambda _: None, lambda _: None) for n in (1, 2)
    )
    assert all(map(np.array_equal, one, two))


def test_solving_resumes_and_is_done_once(rlgames, cache):
    assert "Solving hypergammon_1: 601 positions" in succeeds(rlgames(*ANALYZE))
    whole = read_tensors(path := cache(), "table")[0]
    assert "Solving" not in succeeds(rlgames(*ANALYZE))
    cache().unlink()
    with full_disk("hypergammon_1.unfinished", sweeps=3):
        fails(rlgames(*ANALYZE))
    assert "goes on after 2 sweeps" in succeeds(rlgames(*ANALYZE))
    assert all(torch.equal(whole[name], tensor) for name, tensor in read_tensors(path, "table")[0].items())
    assert not path.with_suffix(".unfinished").exists()


def _with_other_values(path):
    tensors, records = read_tensors(path, "table")
    tensors["outcomes"][300:] = tensors["outcomes"][300:].flip(1)
    write_tensors(path, "table", tensors, {"identity": records["identity"]})


def _of_another_game(path):
    tensors, records = read_tensors(path, "table")
    write_tensors(path, "table", tensors, {"identity": records["identity"] | {"game": "other"}})


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda path: os.truncate(path, 5000), "truncated"),
        (lambda path: os.truncate(path, 0), "truncated"),
        (lambda path: path.write_bytes(path.read_bytes()[:-9] + b"123456789"), "checksum"),
        (
            lambda path: shutil.copy(ROOT / "checkpoints/novice.safetensors", path),
            "not an rlgames table",
        ),
        (_of_another_game, "made for another game"),
        (_with_other_values, "does not hold the solution"),
    ],
)
def test_a_spoilt_table_is_noticed_and_made_anew(rlgames, cache, spoil, cause):
    succeeds(rlgames(*ANALYZE, "out=before"))
    spoil(path := cache())
    path.with_suffix(".unfinished").write_text("nor is this of any use")
    shown = succeeds(rlgames(*ANALYZE, "out=after"))
    for text in (cause, "It is made anew", "Solving starts again"):
        assert text in shown
    assert result_of("after")["moves"] == result_of("before")["moves"]


def test_a_cache_that_cannot_be_written_names_the_variable(rlgames, cache):
    Path("cache").write_text("a file")
    assert "Set RLGAMES_CACHE_DIR" in refused(rlgames(*ANALYZE))


@slow
def test_two_commands_at_once_solve_it_once(cache):
    """Both wait for the lock, so that neither is done before the other has begun."""
    with FileLock(cache().with_suffix(".lock")) as lock, ExitStack() as stack:
        processes = [stack.enter_context(Process(*ANALYZE, f"out={name}", name=name)) for name in "ab"]
        wait_until(lambda: all("Waiting for it" in process.out for process in processes), processes)
        lock.release()
        all_succeed(processes)
    assert "".join(process.out for process in processes).count("Solving hypergammon_1") == 1
    assert result_of("a")["moves"] == result_of("b")["moves"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (("player=perfect",), "perfect cannot play backgammon"),
        (("game=connect_four", "player.checkpoint=perfect"), "needs a game that can be solved"),
        (("luck=true", "judge=perfect"), "needs a game that can be solved"),
    ],
)
def test_a_game_that_is_not_solved_is_refused(rlgames, words, message):
    assert message in refused(rlgames("evaluate", *words))


@slow
def test_a_table_whose_winner_would_wait_for_ever_is_refused(rlgames):
    game, match = f"game={ROOT}/tests/waiting_game.py", ("player=perfect", "opponent=perfect", "games=20")
    assert "waiting for ever ties with winning" in fails(rlgames("evaluate", f"{game}:WAITS_FIRST", *match))
    succeeds(rlgames("evaluate", f"{game}:WAITS_LAST", *match, "out=run"))
    assert result_of("run")["cut_off"] == 0
    assert "cannot be compiled" in refused(rlgames("evaluate", f"{game}:NOT_COMPILED", *match))
    with pytest.raises(InputError, match="must be a Numbering"):
        replace(WALK, numbering=(8, _walk_number, _walk_state))


def test_a_file_called_perfect_is_never_passed_over(rlgames):
    library.save(library.new_model(game="hypergammon_1", seed=0), "perfect")
    match = ("evaluate", "game=hypergammon_1", "games=2")
    assert "ambiguous: write ./perfect" in refused(rlgames(*match, "player.checkpoint=perfect"))
    succeeds(rlgames(*match, "player.checkpoint=./perfect", "opponent=perfect"))


def test_the_progress_of_solving_never_goes_back():
    game, shares = load_game("hypergammon_1"), []
    solver.solve(game, 1, solver.SolverProgress.at_start(game), lambda _: None, shares.append)
    of_values = [share for share in shares if share < solver._SHARE_OF_VALUES]
    assert len(of_values) > 3
    assert np.diff(of_values).min() >= -1e-12
