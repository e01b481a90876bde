"""The shipped benchmark, whole. Most other tests take only its first rows."""

import gzip
import json
from itertools import pairwise

import numpy as np
import pytest

from rlgames import api
from rlgames.evaluation.positions.problems import read_problems
from rlgames.evaluation.shipped import BENCHMARK, file_named
from rlgames.games.backgammon import GAME
from rlgames.players import Lookahead, Network, Pubeval

FILE = file_named(GAME, BENCHMARK, "positions", "positions")


def test_it_is_small_and_has_ten_thousand_real_decisions():
    problems = read_problems(GAME, BENCHMARK)
    assert len(problems) >= 10_000
    assert FILE.stat().st_size < 4e6
    assert not any(each.is_forced or min(each.losses) for each in problems)
    assert {each.tags.kind for each in problems} == {"contact", "race", "backgame", "crashed board", "containment"}
    assert np.mean([each.tags.weight for each in problems]) == pytest.approx(1, abs=0.01)


def test_each_row_names_its_game_and_how_each_move_was_valued():
    rows = [json.loads(line) for line in gzip.decompress(FILE.read_bytes()).splitlines()]
    keys = ("position", "dice", "class", "game", "equity", "moves", "errors", "methods", "weight")
    assert {frozenset(row) for row in rows} == {frozenset(keys)}
    assert all(len(row["moves"]) == len(row["errors"]) == len(row["methods"]) for row in rows)


@pytest.mark.slow
def test_it_orders_players_as_their_matches_do():
    players = [Pubeval(), Network("best_1"), Network("best_2"), Lookahead("best_2", plies=1)]
    ratings = [api.grade(api.GradeSettings(player=player), quiet=True).pr for player in players]
    assert all(weaker.low > stronger.high for weaker, stronger in pairwise(ratings))
