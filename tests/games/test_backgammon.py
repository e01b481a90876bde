import hashlib
import random
from collections import Counter

import numpy as np
import pytest

from rlgames.compiled.streams import stream
from rlgames.errors import InputError
from rlgames.games.backgammon import GAME, Position
from rlgames.games.backgammon.dice import DICE, ROLL_PROBABILITY, roll_of
from rlgames.games.backgammon.formats.identifiers import counts_of
from rlgames.games.batch import batch, bits_by_number
from rlgames.games.contract import ONGOING
from tests import naive
from tests.support import played_positions, position, rows

START = "4HPwATDgc/ABMA"
FAR = {1: 2}  # opposing checkers that are in nobody's way but on the mover's 24 point


def blocks(*points):
    """Opposing pairs on these points of the mover."""
    return {25 - point: 2 for point in points}


def played(own, opposing, dice):
    return {str(move) for move in position(own, opposing).legal_moves(dice)}


@pytest.mark.parametrize(
    ("own", "opposing", "dice", "moves"),
    [
        pytest.param({25: 1, 8: 1}, blocks(22), (3, 1), {"bar/21", "bar/24 8/5"}, id="the bar comes first"),
        pytest.param({25: 2, 8: 1}, blocks(22), (3, 1), {"bar/24"}, id="nothing moves while one is on the bar"),
        pytest.param({25: 1, 8: 1}, blocks(22, 24), (3, 1), set(), id="a blocked entry"),
        pytest.param({20: 1}, blocks(9), (6, 5), {"20/14"}, id="the larger die when only one plays"),
        pytest.param({20: 1}, blocks(9, 14), (6, 5), {"20/15"}, id="the smaller when the larger cannot"),
        pytest.param({20: 1, 8: 1}, blocks(15, 3), (6, 5), {"20/9"}, id="both dice when possible"),
        pytest.param({20: 1}, blocks(8), (4, 4), {"20/12"}, id="as much of a double as plays"),
        pytest.param({20: 1}, {25 - 14: 1}, (6, 5), {"20/14*/9", "20/9"}, id="a hit on the way is a choice"),
        pytest.param({13: 2}, FAR, (3, 3), {"13/1", "13/7(2)", "13/10 13/4"}, id="a double is four steps"),
        pytest.param({7: 1, 2: 1}, FAR, (6, 2), {"7/1 2/off", "7/off"}, id="all home before bearing off"),
        pytest.param({4: 1, 2: 2}, FAR, (6, 5), {"4/off 2/off"}, id="a large die takes the highest"),
        pytest.param({6: 2, 2: 1}, FAR, (4, 3), {"6/3 6/2"}, id="but not while a higher one stands"),
        pytest.param(
            {25: 1, 6: 1}, {3: 1} | blocks(16), (6, 3), {"bar/19 6/3"}, id="a hit that would waste a die is illegal"
        ),
    ],
)
def test_rule(own, opposing, dice, moves):
    assert played(own, opposing, dice) == moves


@pytest.mark.parametrize(
    ("own", "opposing", "dice", "move"),
    [
        ({8: 3, 6: 5}, FAR, (1, 3), "8/5 6/5"),
        ({25: 1, 13: 2}, {3: 1}, (3, 5), "bar/22* 13/8"),
        ({8: 2, 6: 2}, {18: 1}, (1, 1), "8/7*(2) 6/5(2)"),
        ({13: 1, 8: 1}, {18: 1}, (6, 1), "13/7* 8/7"),
        ({6: 4}, FAR, (6, 6), "6/off(4)"),
        ({24: 1}, {5: 1, 9: 1}, (4, 4), "24/20*/16*/8"),
    ],
)
def test_notation(own, opposing, dice, move):
    assert move in played(own, opposing, dice)


@pytest.mark.parametrize(
    ("opposing", "points"),
    [({1: 14}, 1), ({25: 1, 1: 13}, 1), ({18: 1, 1: 14}, 2), ({19: 1, 1: 14}, 3), ({25: 1, 1: 14}, 3)],
)
def test_single_games_gammons_and_backgammons(opposing, points):
    rules, states, rolls = batch(GAME), position({1: 1}, opposing).board[None], np.array([roll_of((2, 1))])
    assert rules.results(states) == [ONGOING]
    assert rules.advance(states, rolls, rules.expand(states, rolls)[0]) == [points]


@pytest.mark.parametrize("name", ["legal_moves", "legal_moves_examples"])
def test_moves_agree_with_other_engines(name):
    for row in rows(name):
        moves = Position.parse(row["position"]).legal_moves(row["dice"])
        ids = ",".join(sorted(move.after.id for move in moves))
        assert (len(moves), hashlib.sha1(ids.encode()).hexdigest()[:12]) == (row["count"], row["sha1"]), row
        assert len({str(move) for move in moves}) == len(moves), row


def scattered_position(rng):
    """Few or many checkers, often all near home and among opposing blots, where the rules are hardest."""
    reach = rng.choice([3, 6, 7, 9, 25])
    own = Counter(rng.choices(range(1, reach + 1), k=rng.choice([1, 2, 3, 6, 15])))
    free = [point for point in range(rng.choice([1, 16]), 26) if 25 - point not in own]
    return position(own, Counter(rng.choices(free, k=rng.choice([1, 4, 15]))))


@pytest.mark.slow
def test_moves_agree_with_the_naive_twin():
    rng = random.Random(0)
    cases = [(Position(*counts_of(board)), DICE[roll]) for board, roll in zip(*played_positions(), strict=True)]
    cases += [(scattered_position(rng), DICE[rng.randrange(21)]) for _ in range(5000)]
    for start, dice in cases:
        found = sorted((move.after.opponent, move.after.on_roll) for move in start.legal_moves(dice))
        assert found == sorted(naive.afterstates(start.on_roll, start.opponent, dice)), (start, dice)


def test_fifteen_free_checkers_stay_within_the_move_limit():
    board = position(dict.fromkeys(range(10, 25), 1), {25: 1}).board
    _, starts = batch(GAME).expand(np.tile(board, (21, 1)), np.arange(21))
    assert 1000 < np.diff(starts).max() <= GAME.max_moves


@pytest.mark.parametrize("turn", [0, 1])
def test_dice_are_fair_and_never_open_with_a_double(turn):
    throws = 200_000
    counts = np.bincount(batch(GAME).chances(bits_by_number(stream(0, "test"), np.arange(throws)), turn), minlength=21)
    expected = throws * (ROLL_PROBABILITY if turn else (DICE[:, 0] != DICE[:, 1]) / 15)
    assert np.all(np.abs(counts - expected) <= 4.5 * np.sqrt(expected))


def test_identifiers_agree_with_gnu_backgammon():
    for row in rows("position_ids"):
        expected = Position(row["on_roll"], row["opponent"])
        assert Position.parse(row["position"]) == Position.parse(row["xgid"]) == expected
        assert expected.id == row["position"]
        assert Position.parse(expected.xgid) == expected
        if row["xgid"].split(":")[3] == "1":
            assert expected.xgid.split(":")[0] == row["xgid"].split(":")[0]


@pytest.mark.parametrize(
    ("text", "dice", "ignored"),
    [
        (f"  {START} \n", None, False),
        (f"{START}:cAkAAAAAAAAE", None, False),
        (f"{START}:cAkAAAAAAAAA", None, True),  # with the Jacoby rule
        (f"{START}:QYkqASAAIAAA", (5, 2), True),
        ("-b----E-C---eE---c-e----B-:0:0:1:13:0:0:0:0:10", (3, 1), False),
        ("XGID=-b----E-C---eE---c-e----B-:1:1:-1:00:0:0:0:0:10", None, True),
    ],
)
def test_dice_and_cube_in_an_identifier(text, dice, ignored):
    situation = GAME.parse(text)
    assert np.array_equal(situation.state, GAME.start)
    assert situation.chance == (dice and roll_of(dice))
    assert bool(situation.ignored) == ignored


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("4HPwATDgc/AB", "neither a Position ID"),
        ("//////////////", "more than 15"),
        ("AAAAAAAAAAAAAA", "empty"),
        ("AQAAAAAAAgAAAA", "both sides are on point 24"),
        ("XGID=-b----F-C---eE---c-e----B-:0:0:1:00:0:0:0:0:10", "16 checkers"),
        ("XGID=Ab----D-C---eE---c-e----B-:0:0:1:00:0:0:0:0:10", "other player's bar"),
    ],
)
def test_bad_positions_are_refused(text, cause):
    with pytest.raises(InputError, match=cause):
        Position.parse(text)


@pytest.mark.parametrize("dice", [(0, 1), (7, 1), (3,), (1, 2, 3), "31", (2.5, 1), None])
def test_bad_dice_are_refused(dice):
    with pytest.raises(InputError, match="dice"):
        Position.parse(START).legal_moves(dice)


def test_a_finished_game_has_no_moves():
    (move,) = position({1: 1}, FAR).legal_moves((2, 1))
    assert move.after.is_over
    assert Position.parse(move.after.id).legal_moves((2, 1)) == []
