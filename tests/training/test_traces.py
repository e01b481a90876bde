"""Online TD(λ) with eligibility traces, and the compiled games that it rests on."""

from copy import deepcopy

import numpy as np
import pytest
import torch

from rlgames.games.backgammon import GAME
from rlgames.models.backend import Backend
from rlgames.models.checkpoint import load_network
from rlgames.models.evaluator import CAREFUL, Evaluator, NotFiniteError
from rlgames.models.network import ValueNetwork
from rlgames.models.settings import ModelSettings
from rlgames.training.algorithms.traces import learn_online
from tests.support import (
    TINY,
    curves_in,
    fails,
    full_disk,
    games_of,
    limits_of,
    refused,
    self_play,
    succeeds,
    weights_in,
)

CLASSIC = ("train", "experiment=td_gammon", *TINY)


def classic_network():
    network = ValueNetwork(ModelSettings(hidden=(20,), activation="sigmoid", head="sigmoid"), seed=2)
    for weights in network.parameters():
        weights.data *= 3
    return network


def dealt(numbers):
    return games_of(GAME, 7, numbers).self_play.deal(numbers)


def outputs(network, after):
    """With 0 for the events that can no longer happen."""
    won, lost = limits_of(after).T
    possible = np.column_stack([won == 3, won >= 2, won >= 1, lost >= 2, lost == 3])
    return network.body(network.encoding(torch.from_numpy(after))).sigmoid() * torch.from_numpy(possible)


def mirrored(chances):
    return chances.flip(0) * torch.tensor([1, 1, -1, 1, 1]) + torch.tensor([0, 0, 1, 0, 0])


def test_the_compiled_loop_plays_the_games_of_the_plain_one():
    fused, deal = Backend().freeze(load_network("best")).pruned(CAREFUL), dealt(range(9))
    for first_turn in (0, 1):
        deal = deal._replace(first_turn=first_turn)
        compiled, plain = fused.whole_games(deal), Evaluator.whole_games(fused, deal)
        assert len(compiled["moves"]) > 9 * 30
        np.testing.assert_equal(compiled, plain)


@pytest.mark.parametrize("evaluator", ["fused", "torch"])
def test_self_play_notices_a_broken_network(evaluator):
    network = classic_network()
    network.body.layers[1].bias.data[2] = torch.nan
    with pytest.raises(NotFiniteError, match="not finite"):
        self_play(Backend(evaluator=evaluator).freeze(network), 0, range(2), 0.5)


@pytest.mark.parametrize("lam", [0.0, 0.7, 1.0])
def test_with_fixed_weights_the_trace_updates_sum_to_the_gradient_of_the_lambda_return(lam):
    network, rate = classic_network(), 0.5
    for game in range(3):
        samples = self_play(Backend().freeze(network), 7, range(game, game + 1), 1.0)
        values = outputs(network, samples.after)
        lost = samples.targets[-1]  # by the player who made the last move but one
        targets = [torch.tensor([0, 0, 0, lost[4] + lost[5], lost[5]])]
        for value in values.detach().flip(0)[:-1]:
            targets.append(mirrored((1 - lam) * value + lam * targets[-1]))
        ((values - torch.stack(targets[::-1])).square().sum() / 2).backward()

    learnt = deepcopy(network)
    learn_online(learnt, dealt(range(3)), rate, lam, hold_weights=True)
    for before, after in zip(network.parameters(), learnt.parameters(), strict=True):
        assert before.grad.abs().max() > 0.005
        torch.testing.assert_close(after - before, -rate * before.grad, atol=3e-5, rtol=1e-3)


def test_online_updates_take_effect_within_a_game():
    online, held = classic_network(), classic_network()
    learn_online(online, dealt(range(1)), 0.5, 0.7)
    learn_online(held, dealt(range(1)), 0.5, 0.7, hold_weights=True)
    assert (online.body.layers[1].bias - held.body.layers[1].bias).abs().max() > 0.01


def test_td_gammon_learns(rlgames):
    succeeds(rlgames(*CLASSIC, "games=4000", "td.games_per_round=100", "eval.games=400", "out=run"))
    first, last = curves_in("run")["eval/pubeval/win_rate"]
    assert first[1] < 0.15 < 0.25 < last[1]


@pytest.mark.slow
@pytest.mark.parametrize("words", [CLASSIC, ("train", *TINY, "td.target=one_roll")])
def test_each_kind_of_target_resumes_exactly(rlgames, words):
    words = (*words, "games=80", "checkpoint_every=20")
    succeeds(rlgames(*words, "out=whole"))
    with full_disk("state.safetensors", games=60):
        fails(rlgames(*words, "out=broken"))
    succeeds(rlgames("train", "resume=broken"))
    succeeds(rlgames(*words, "td.target=returns", "out=returns"))
    assert weights_in("broken") == weights_in("whole") != weights_in("returns")


@pytest.mark.parametrize("word", ["optim.name=adam", "model.hidden=[8,8]", "optim.weight_decay=0.1", "evaluator=torch"])
def test_traces_refuse_what_they_would_not_follow(rlgames, word):
    assert "td.target: traces" in refused(rlgames(*CLASSIC, word))
