import re
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from numba import njit

from rlgames import games
from rlgames.games import connect_four, tic_tac_toe
from rlgames.games.batch import batch, moves_of
from rlgames.games.contract import ONGOING
from rlgames.games.reading import read_situation
from rlgames.search.playouts import Workspace, generic_tactics, tactical_moves
from tests import naive
from tests.support import ROOT, result_of, succeeds


def next_level(game, states):
    """All states one move on, and their results."""
    moves, starts = batch(game).expand(states, np.zeros(len(states), int))
    states = np.repeat(states, np.diff(starts), axis=0)
    return states, batch(game).advance(states, np.zeros(len(states), int), moves)


def test_connect_four_has_the_published_numbers_of_positions():
    """OEIS A212693."""
    states, counts = connect_four.GAME.start[None], []
    for _ in range(9):
        states, results = next_level(connect_four.GAME, states)
        _, distinct = np.unique(states[:, 0] + states[:, 1], return_index=True)
        counts.append(len(distinct))
        states = states[distinct][results[distinct] == ONGOING]
    assert counts == [7, 49, 238, 1120, 4263, 16422, 54859, 184275, 558186]


def test_tic_tac_toe_has_255168_games():
    states, endings = tic_tac_toe.GAME.start[None], Counter()
    for player in "XOXOXOXOX":
        states, results = next_level(tic_tac_toe.GAME, states)
        endings.update({player: (results == 1).sum(), "draw": (results == 0).sum()})
        states = states[results == ONGOING]
    assert endings == {"X": 131_184, "O": 77_904, "draw": 46_080}
    assert endings.total() == 255_168


def test_connect_four_agrees_with_its_twins_through_whole_games():
    game, rng, endings = connect_four.GAME, np.random.default_rng(0), Counter()
    fast, generic, work = game.tactics, generic_tactics(replace(game, tactics=None)), Workspace.for_game(game)
    by_bits, by_trial = njit(lambda w: fast(w.state, 0, w.moves)), njit(lambda w: generic(w, 0))
    for number in range(150):
        columns, work.state[:], result = [], game.start, None
        while result is None:
            tactical = work.moves[: by_bits(work)].tolist()
            assert tactical == work.moves[: by_trial(work)].tolist(), columns
            columns.append(rng.choice(tactical if number % 2 else moves_of(game, work.state, 0)))
            found = batch(game).advance(work.state[None], np.zeros(1, int), np.array(columns[-1:]))[0]
            result = naive.connect_four_result(columns)
            assert found == (ONGOING if result is None else result), columns
        endings[result] += 1
    assert endings[0]
    assert endings[1]


@pytest.mark.parametrize(("columns", "moves"), [("32243747", [2, 3, 4, 6, 7]), ("322437471", [1]), ("112233", [4])])
def test_tactical_playouts_keep_their_own_threats(columns, moves):
    game = connect_four.GAME
    work, preferred = Workspace.for_game(game), tactical_moves(game, for_playouts=True)
    work.state[:] = read_situation(game, columns).state
    assert work.moves[: njit(lambda w: preferred(w, 0))(work)].tolist() == moves


def test_boards_are_drawn_with_the_first_player_as_x():
    assert tic_tac_toe.GAME.draw(read_situation(tic_tac_toe.GAME, "519").state) == "O 2 3\n4 X 6\n7 8 X\nO to move"
    lines = connect_four.GAME.draw(read_situation(connect_four.GAME, "4453").state).splitlines()
    assert lines[-4:] == [". . . O . . .", ". . O X X . .", "1 2 3 4 5 6 7", "X to move"]


def test_matches_and_comparisons_report_draws(rlgames):
    words = ("game=tic_tac_toe", "opponent=mcts", "games=20")
    assert "draws" in succeeds(rlgames("evaluate", "player=mcts", *words, "out=match"))
    assert (result_of("match")["draw_rate"]["mean"], result_of("match")["win_rate"]["mean"]) == (1, 0)
    assert "draws" in succeeds(rlgames("compare", "players={a:{name:mcts},b:{name:random}}", *words, "out=rows"))
    perfect, careless = result_of("rows")["rows"]
    assert careless["ppg"]["mean"] == pytest.approx(careless["draw_rate"]["mean"] - 1)
    assert perfect["draw_rate"]["mean"] == 1


@pytest.mark.slow
def test_the_guide_builds_a_game_in(rlgames, monkeypatch):
    guide = (ROOT / "docs/new-game.md").read_text()
    rules, config = (re.search(rf"```{kind}\n(.*?)```", guide, re.S)[1] for kind in ("python", "yaml"))
    Path("nim.py").write_text(rules)
    Path("nim.yaml").write_text(config.replace("rlgames.games.", ""))
    monkeypatch.syspath_prepend(Path.cwd())
    monkeypatch.setattr(games, "_CONFIGS", Path.cwd())
    succeeds(rlgames("analyze", "game=nim", "player=mcts", "out=run"))
    assert result_of("run")["moves"][0].items() >= {"move": 2, "proven": "win"}.items()
