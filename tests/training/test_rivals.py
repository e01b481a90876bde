"""Learning the gaps between moves: `td.rivals`."""

import numpy as np
import pytest
import torch

import rlgames as library
from rlgames import api
from rlgames.games.backgammon import GAME
from rlgames.games.backgammon.dice import ROLL_PROBABILITY
from rlgames.games.options import Options
from rlgames.training.algorithms.rivals import Rivals
from rlgames.training.samples import joined
from tests.support import equity, flipped, games_of, self_play

GAMES, LAM = range(6), 0.5


@pytest.fixture(scope="module")
def novice():
    """It has no pruner, so every value is that of the best of all moves."""
    return library.load("novice")


@pytest.fixture(scope="module")
def samples(novice):
    return Rivals().collect(novice, games_of(GAME, 0, GAMES, LAM))


def one_roll(evaluator, after):
    positions = flipped(after)
    replies = [evaluator.best(positions, np.full(len(after), roll)).outcomes[:, ::-1] for roll in range(21)]
    return sum(chance * outcomes for chance, outcomes in zip(ROLL_PROBABILITY, replies, strict=True))


def test_the_moves_that_were_played_get_their_returns_less_luck(novice, samples):
    plain = self_play(novice.evaluator, 0, GAMES, LAM, luck=True)
    assert np.array_equal(samples["afterstates"], plain.after)
    assert samples["targets"] == pytest.approx(plain.targets, abs=1e-6)


def test_the_rivals_do_not_depend_on_how_a_round_is_divided(novice, samples):
    parts = [Rivals().collect(novice, games_of(GAME, 0, numbers, LAM)) for numbers in (GAMES[:2], GAMES[2:])]
    for name, column in joined(parts).items():
        assert np.array_equal(column, samples[name]), name


def test_a_rivals_target_differs_by_the_gap_of_the_one_roll_values(novice, samples):
    paired = {name: column[samples["has_rival"]] for name, column in samples.items()}
    gaps = one_roll(novice.evaluator, paired["rival_afterstates"]) - one_roll(novice.evaluator, paired["afterstates"])
    assert np.abs(equity(gaps)).mean() > 0.01
    assert paired["rival_targets"] - paired["targets"] == pytest.approx(gaps, abs=1e-5)


def test_a_turn_has_a_rival_just_when_another_move_is_close(novice, samples):
    played = games_of(GAME, 0, GAMES).play(novice)
    rows = np.flatnonzero(~played.is_last)
    ranks = []
    for row, rival, has_rival in zip(rows, samples["rival_afterstates"], samples["has_rival"], strict=True):
        after = Options.of(GAME, played.states[[row]], played.events[[row]]).afterstates
        behind = equity(played.outcomes[[row]]) - novice.after_equity(after)
        close = (after != played.afterstates[row]).any(axis=1) & (behind < 0.1)
        assert has_rival == (close.any() and played.outcomes[row].max() < 0.995)
        if has_rival:
            (place,) = np.flatnonzero(close & (after == rival).all(axis=1))
            ranks.append((behind[close] < behind[place]).sum())
    assert 0.4 < np.mean(np.array(ranks) == 0) < 0.9  # the closest is the likeliest, but is not always taken


@pytest.mark.parametrize(("error", "counts_as"), [(0.0, 0.0), (0.004, 0.004**2), (-0.05, 2 * 0.01 * 0.05 - 0.01**2)])
def test_the_loss_counts_the_error_of_a_gap_and_not_what_both_moves_share(novice, samples, error, counts_as):
    algorithm, batch = Rivals(), {name: torch.from_numpy(column) for name, column in samples.items()}
    algorithm.module, paired = novice.module, batch["has_rival"]
    one_point = torch.tensor([0, 0, 0.5, -0.5, 0, 0])
    with torch.no_grad():
        batch["targets"] = novice.module.estimates(batch["afterstates"]) + 0.2 * one_point
        batch["rival_targets"] = novice.module.estimates(batch["rival_afterstates"]) + (0.2 + error) * one_point
        algorithm.settings = api.TrainSettings(td={"luck": True, "rivals": 1000})
        loss = algorithm.loss(batch)
        after = torch.cat([batch["afterstates"], batch["rival_afterstates"][paired]])
        targets = torch.cat([batch["targets"], batch["rival_targets"][paired]])
        usual = novice.module.loss(after, targets, algorithm.settings.optim.equity_weight)
    assert float(loss - usual) == pytest.approx(1000 * counts_as * int(paired.sum()) / len(after), abs=1e-4)
