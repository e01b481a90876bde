"""Backgammon's turns in torch operations, held to the compiled rules and to other engines."""

import hashlib
import random

import numpy as np
import pytest
import torch

from rlgames.games import load_game
from rlgames.games.backgammon import GAME, Position
from rlgames.games.backgammon.dice import roll_of
from rlgames.games.backgammon.formats.identifiers import position_id
from rlgames.games.batch import batch, bits_by_number
from rlgames.games.contract import ONGOING
from rlgames.games.options import Options
from rlgames.games.tensor_play import random_bits, random_order, tensor_play
from rlgames.games.turns import Deal, record_games
from rlgames.models import pubeval
from rlgames.models.rankings import best_rows, top_rows
from tests.games.test_backgammon import scattered_position
from tests.support import DEVICES, flipped, played_positions, position, rows

VARIANTS = ["backgammon", "nackgammon", "hypergammon", "hypergammon_2", "hypergammon_1"]


def tensor_moves(game, device, positions, rolls, rows):
    """The afterstates, their owners, and the rows that were used."""
    sent = (torch.tensor(array, device=device) for array in (positions, rolls))
    after, owners, used = (each.cpu().numpy() for each in tensor_play(game, torch.device(device)).moves(*sent, rows))
    return after[owners < len(positions)], owners[owners < len(positions)], used


@pytest.mark.parametrize("variant", VARIANTS)
def test_rows_that_are_no_move_hold_valid_boards(variant):
    game = load_game(variant)
    positions = torch.tensor(np.tile(game.start, (21, 1)))
    moves = tensor_play(game, positions.device).moves(positions, torch.arange(21), 2000)
    assert (moves.owners == 21).any()
    assert (moves.after.clamp(min=0).sum(dim=1) == game.checkers).all()
    assert (moves.after.clamp(max=0).sum(dim=1) == -game.checkers).all()


def in_order(after, owners):
    table = np.column_stack([owners.astype(">i4")[:, None].view(np.int8), after])
    return np.sort(np.ascontiguousarray(table).view("V32")[:, 0]).tobytes()


def require_same_moves(game, device, positions, rolls):
    for first in range(0, len(positions), 4000):
        some, their_rolls = positions[first : first + 4000], rolls[first : first + 4000]
        options = Options.of(game, some, their_rolls)
        rows = 2 * len(options.moves) + 20 * len(some)
        after, owners, used = tensor_moves(game, device, some, their_rolls, rows)
        assert used < rows
        np.testing.assert_array_equal(np.bincount(owners, minlength=len(some)), options.counts)
        assert in_order(after, owners) == in_order(options.afterstates, np.arange(len(some)).repeat(options.counts))


def positions_from_play(game, count):
    """Pubeval plays, with a random move in one turn of five."""
    rules, found, seed = batch(game), [], 0

    def choose(turn, _):
        any_moves = rules.random_moves(turn.states, turn.chances, turn.keys)
        moves = np.where(turn.keys % 5, pubeval.choose(turn.states, turn.chances), any_moves)
        return {"moves": moves, "afterstates": rules.afterstates(turn.states, moves, np.arange(len(moves) + 1))}

    while sum(len(each["events"]) for each in found) < count:
        keys = bits_by_number(seed := seed + 1, np.arange(500))
        found.append(record_games(game, Deal(np.tile(game.start, (500, 1)), keys, keys[::-1].copy()), choose))
    return (np.concatenate([each[name] for each in found])[-count:] for name in ("states", "events"))


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("name", ["legal_moves", "legal_moves_examples"])
def test_moves_agree_with_other_engines(device, name):
    known = rows(name)
    boards = np.array([Position.parse(row["position"]).board for row in known])
    rolls = np.array([roll_of(row["dice"]) for row in known])
    after, owners, _ = tensor_moves(GAME, device, boards, rolls, 300 * len(known) + 10_000)
    for number, row in enumerate(known):
        moved = [board for board in after[owners == number] if (board != boards[number]).any()]
        ids = sorted(position_id(flipped(board[None])[0]) for board in moved)
        assert (len(ids), hashlib.sha1(",".join(ids).encode()).hexdigest()[:12]) == (row["count"], row["sha1"]), row
        assert (owners == number).sum() == max(row["count"], 1)


@pytest.mark.slow
@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("variant", VARIANTS)
def test_moves_of_100_000_positions_from_play_are_those_of_the_compiled_rules(device, variant):
    game = load_game(variant)
    positions, rolls = positions_from_play(game, 100_000)
    assert len(positions) == 100_000
    require_same_moves(game, device, positions, rolls)


@pytest.mark.parametrize("device", DEVICES)
def test_every_roll_agrees_where_the_rules_are_hardest(device):
    rng = random.Random(1)
    boards = np.array([scattered_position(rng).board for _ in range(3000)])
    require_same_moves(GAME, device, boards.repeat(21, axis=0), np.tile(np.arange(21), len(boards)))


@pytest.mark.parametrize("rows", [1, 2, 30, 60, 1000, 1700, 4000])
def test_a_roll_with_thousands_of_moves_has_them_all_or_is_reported(rows):
    boards = np.array([GAME.start, position(dict.fromkeys(range(10, 25), 1), {25: 1}).board, GAME.start])
    rolls = np.array([roll_of(dice) for dice in ((3, 1), (2, 2), (6, 6))])
    counts = Options.of(GAME, boards, rolls).counts
    _, owners, used = tensor_moves(GAME, "cpu", boards, rolls, rows)
    found = np.bincount(owners, minlength=3)
    assert counts[1] > 1500
    assert ((found == counts) | (found == 0)).all()
    assert (found == counts).all() == (used < rows) == (rows == 4000)


@pytest.mark.parametrize("device", DEVICES)
def test_dice_flips_and_endings_are_those_of_the_compiled_rules(device):
    rules, play = batch(GAME), tensor_play(GAME, torch.device(device))
    keys, turns = bits_by_number(7, np.arange(5000)), np.arange(5000) % 9
    sent_keys, sent_turns = torch.tensor(keys, device=device), torch.tensor(turns, device=device)
    assert random_bits(7, torch.arange(5000, device=device)).tolist() == keys.tolist()
    events = play.events(random_bits(sent_keys, sent_turns), sent_turns == 0).cpu().numpy()
    for turn in range(9):
        np.testing.assert_array_equal(events[turns == turn], rules.chances(keys[turns == turn], turn))
    np.testing.assert_array_equal(events, rules.chances_at(keys, turns))
    after = Options.of(GAME, *played_positions()).afterstates
    np.testing.assert_array_equal(play.flipped(torch.tensor(after, device=device)).cpu(), flipped(after))
    are_over = rules.results_after(after) != ONGOING
    assert are_over.any()
    assert play.are_over(torch.tensor(after, device=device)).tolist() == are_over.tolist()
    order = random_order(3, 100, torch.device(device)).tolist()
    assert order != sorted(order) == list(range(100))


@pytest.mark.parametrize("device", DEVICES)
def test_each_position_ranks_only_its_own_rows(device):
    scores = torch.tensor([0.5, 9.0, 2.0, 2.0, -3e9, 1.0, 7.0, 0.75], device=device)
    owners = torch.tensor([0, 3, 0, 0, 1, 2, 3, 2], device=device)
    assert best_rows(scores, owners, 3).tolist() == [2, 4, 5]
    assert top_rows(scores, owners, 3, 3).tolist() == [[2, 3, 0], [4, 4, 4], [5, 7, 7]]
