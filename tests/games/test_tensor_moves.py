"""Backgammon's turns on tensors, held to the rules on arrays and to other engines."""

import hashlib
import random

import numpy as np
import pytest
import torch
from torch.nn.functional import pad

from rlgames.games import load_game
from rlgames.games.backgammon import GAME, Position
from rlgames.games.backgammon.dice import roll_of
from rlgames.games.backgammon.formats.identifiers import position_id
from rlgames.games.backgammon.tensor_moves import BackgammonPlay, list_moves
from rlgames.games.batch import batch, bits_by_number
from rlgames.games.contract import ONGOING
from rlgames.games.options import Options
from rlgames.games.tensor_play import Moves, all_moves, random_bits, random_order, tensor_play
from rlgames.games.turns import Deal, record_games
from rlgames.models import pubeval
from rlgames.models.evaluator import Pruning
from rlgames.models.rankings import best_rows, shortlisted_rows
from tests.games.test_backgammon import scattered_position
from tests.support import DEVICES, flipped, played_positions, position, rows

VARIANTS = ["backgammon", "nackgammon", "hypergammon", "hypergammon_2", "hypergammon_1"]


def tensor_moves(game, device, positions, rolls):
    """The afterstates and their owners."""
    sent = (torch.tensor(array, device=device) for array in (positions, rolls))
    return (each.cpu().numpy() for each in all_moves(tensor_play(game, torch.device(device)), *sent)[:2])


def require_same_moves(game, device, positions, rolls):
    options, (after, owners) = Options.of(game, positions, rolls), tensor_moves(game, device, positions, rolls)
    np.testing.assert_array_equal(owners, options.owners)
    np.testing.assert_array_equal(after, options.afterstates)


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
    after, owners = tensor_moves(GAME, device, boards, rolls)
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


def test_the_rules_write_nothing_beyond_the_moves_that_they_return():
    """On a GPU, the next position's moves lie there, and are written at the same time."""
    rng = random.Random(2)
    boards = torch.tensor(np.array([scattered_position(rng).board for _ in range(2000)])).repeat_interleave(21, dim=0)
    rolls = torch.arange(len(boards)) % 21
    counts = torch.from_numpy(Options.of(GAME, boards.numpy(), rolls.numpy()).counts)
    ends = (counts + 1).cumsum(0)
    moves = torch.full((int(ends[-1]),), -1)
    list_moves(len(boards), boards, rolls, ends - counts - 1, moves)
    assert (moves == -1).nonzero()[:, 0].tolist() == (ends - 1).tolist()


class FixedRows(BackgammonPlay):
    """As a user's rules in plain torch, which fill as many rows as they are asked for."""

    def moves(self, positions, events, rows):
        after, owners, _ = super().moves(positions, events, rows)
        spare = max(rows - len(after), 0)
        after, owners = torch.cat([after, after[:1].repeat(spare, 1)]), pad(owners, (0, spare), value=len(positions))
        return Moves(after[:rows], owners[:rows], torch.tensor(rows - spare))


def test_rules_with_fixed_shapes_get_rows_until_all_moves_fit():
    boards = np.array([GAME.start, position(dict.fromkeys(range(10, 25), 1), {25: 1}).board, GAME.start])
    rolls = np.array([roll_of(dice) for dice in ((3, 1), (2, 2), (6, 6))])
    options = Options.of(GAME, boards, rolls)
    moves = all_moves(FixedRows(GAME, torch.device("cpu")), torch.tensor(boards), torch.tensor(rolls))
    assert options.counts[1] > 1500
    np.testing.assert_array_equal(moves.after, options.afterstates)
    np.testing.assert_array_equal(moves.owners, options.owners)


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
    assert best_rows(scores, owners, 4).tolist() == [2, 4, 5, 1]
    assert shortlisted_rows(scores, owners, 4, Pruning(1, 0.0)).tolist() == [2, 4, 5, 1]
    assert shortlisted_rows(scores, owners, 4, Pruning(2, 9.0)).tolist() == [1, 2, 3, 4, 5, 6, 7]
    assert shortlisted_rows(scores, owners, 4, Pruning(3, 1.5)).tolist() == [0, 1, 2, 3, 4, 5, 7]
