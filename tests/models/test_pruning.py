import pickle
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from rlgames import api
from rlgames.games.backgammon import GAME
from rlgames.games.backgammon.dice import ROLL_PROBABILITY, roll_of
from rlgames.games.batch import batch
from rlgames.models.backend import Backend
from rlgames.models.checkpoint import load_network
from rlgames.models.evaluator import CAREFUL, THOROUGH, Pruning
from rlgames.models.network import ValueNetwork
from rlgames.players import Lookahead, Network
from rlgames.training.pruner_batch import PrunerBatch
from tests.support import (
    TINY,
    afterstates,
    equity,
    fails,
    flipped,
    full_disk,
    opened,
    played_positions,
    self_play,
    succeeds,
    train,
    turn_of,
    weights_in,
)


def lost_by_pruning(network, pruning, games):
    """The mean equity lost in some of the network's own games, and the share of the leaves that are still valued."""
    evaluator = Backend().freeze(network)
    positions = flipped(self_play(evaluator, 5, range(games), 0.0).after)
    rolls = np.random.default_rng(0).choice(21, len(positions), p=ROLL_PROBABILITY)
    exact, pruned = evaluator.best(positions, rolls), evaluator.pruned(pruning).best(positions, rolls)
    return (equity(exact.outcomes) - equity(pruned.outcomes)).mean(), pruned.leaves / exact.leaves


@pytest.mark.parametrize(
    ("units", "pruning"),
    [(8, (1, 0.0)), (64, (3, 9.0)), (100, (5, 0.02)), (8, (4000, 9.0)), (130, (9, 0.05, -3.0)), (0, THOROUGH)],
)
def test_pruning_agrees_with_the_naive_twin(units, pruning):
    most, margin, tail_margin = pruning = Pruning(*pruning)
    network = ValueNetwork(api.ModelSettings(hidden=(40, 24), pruner=units), seed=2) if units else load_network("best")
    evaluator = pickle.loads(pickle.dumps(Backend().freeze(network).pruned(pruning)))
    positions, rolls = played_positions()
    moves, starts = batch(GAME).expand(positions, rolls)
    after = afterstates(positions, moves, starts)
    scores = network.pruner(network.encoding(torch.from_numpy(after)))[:, 0].detach().numpy()
    equities, expected, leaves = equity(evaluator.outcomes(after)), [], 0
    for board, first, last in zip(positions, starts, starts[1:], strict=False):
        kept = sorted(range(first, last), key=lambda move: -scores[move])
        if board[0] < 11:  # no move can end the game
            back = max(board[19:26].clip(min=0).sum(), -board[[1, 2, 3, 4, 5, 6, 26]].clip(max=0).sum())
            margins = [margin] * 4 + [min(margin, tail_margin + 0.75 * back)] * most
            kept = [move for i, move in enumerate(kept[:most]) if scores[move] >= scores[kept[0]] - margins[i]]
        expected.append(equities[kept].max())
        leaves += len(kept)
    choices = evaluator.best(positions, rolls)
    assert np.isclose(equity(choices.outcomes), expected, atol=1e-5).mean() > 0.995  # rounding decides near ties
    assert choices.leaves == pytest.approx(leaves, rel=0.002)
    assert np.array_equal(evaluator.moves(positions, rolls)[0], choices.moves)


def test_the_shipped_pruner_saves_most_leaves_and_costs_little():
    loss, share = lost_by_pruning(load_network("best"), CAREFUL, 200)
    assert 0 < loss < 0.0003
    assert share < 0.4


def test_a_player_prunes_less_than_training_and_loses_less_by_it():
    network = load_network("best")
    (loss, share), in_training = lost_by_pruning(network, THOROUGH, 200), lost_by_pruning(network, CAREFUL, 200)
    assert loss < in_training[0] / 2
    assert share < 2 / 3
    agent, (positions, rolls) = opened(Network(prune=True)), played_positions()
    agent.choose(turn_of(positions, rolls))
    assert agent.leaves == Backend().freeze(network).pruned(THOROUGH).moves(positions, rolls)[1]


@pytest.mark.parametrize(
    ("position", "dice"), [("tt0BAA7Rtk0AMA", (6, 1)), ("3PWJAgB/3wAQAA", (6, 1)), ("27YhDADvbwCCAA", (5, 3))]
)
def test_a_player_finds_the_move_that_the_pruner_gives_very_low_odds(position, dice):
    """These are from the self-play of `best_2`."""
    evaluator = Backend().freeze(load_network("best_2"))
    turn = turn_of(GAME.parse(position).state, roll_of(dice))
    true, in_training, played = (
        equity(each.best(turn.states, turn.chances).outcomes).item()
        for each in (evaluator, evaluator.pruned(CAREFUL), evaluator.pruned(THOROUGH))
    )
    assert played == true > in_training + 0.1


def pruners_loss(odds, owners, equities, rolls):
    network = SimpleNamespace(pruner_scores=lambda _: torch.tensor(odds).log())
    return PrunerBatch(torch.zeros(len(odds), 28), torch.tensor(owners), torch.tensor(equities), rolls).loss(network)


def test_the_pruners_loss_is_as_the_manual_gives_it():
    """In the first roll the moves are equal. In the second the pruner gives 3/4 to a move that is 1 behind."""
    weight = 1 + 0.75 / 0.005
    cross_entropy = (np.log(2) + weight * np.log(4)) / (1 + weight)
    misses = (6 + 30 + 150 + 800) * np.log1p(np.exp(-4) / np.array([1, 1 / 4])).sum()
    listed = 0.5 * (1 / (1 + np.exp(-6) / np.array([1 / 2, 1 / 2, 1 / 4, 3 / 4]))).sum()
    loss = pruners_loss([1.0, 1, 1, 3], [0, 0, 1, 1], [0.5, 0.5, 1, 0], rolls=2)
    assert loss.item() == pytest.approx(cross_entropy + (misses + listed) / 2)


def test_the_pruners_loss_is_a_mean_over_the_rolls():
    plain = pruners_loss([1.0, 3], [0, 0], [1.0, 0], rolls=1)
    assert pruners_loss([1.0, 3, 1, 3], [0, 0, 1, 1], [1.0, 0, 1, 0], rolls=2).item() == pytest.approx(plain.item())


@pytest.mark.parametrize(
    ("kind", "share"), [(Network, 0.6), (lambda **keys: Lookahead(plies=1, window=6, **keys), 0.5)]
)
def test_players_prune_only_when_asked_and_able(kind, share):
    def leaves(name, prune):
        agent = opened(kind(checkpoint=name, prune=prune))
        agent.choose(turn_of(*(column[:24] for column in played_positions())))
        return agent.leaves

    assert leaves("best", True) < share * leaves("best", False)
    assert leaves("novice", True) == leaves("novice", False)


def test_a_pruner_learns_to_follow_its_network():
    words = ("model.hidden=[16]", "model.pruner=32", "optim.batch_size=256", "td.games_per_round=20", "games=600")
    train(*words, "eval.opponents=[]", "device=cpu", "out=run")
    network = load_network("run")
    learnt, _ = lost_by_pruning(network, Pruning(1, 0.0), 20)
    network.pruner = ValueNetwork(network.settings).pruner
    assert learnt < lost_by_pruning(network, Pruning(1, 0.0), 20)[0] / 2


def test_the_champions_recipe_gives_the_same_weights_on_any_threads(rlgames):
    for threads in (1, 2):
        words = ("experiment=champion", *TINY, "td.games_per_round=15", "games=45", f"threads={threads}")
        succeeds(rlgames("train", *words, f"out={threads}"))
    assert weights_in("1") == weights_in("2")
    assert "pruner.layers.0.weight" in weights_in("1")


@pytest.mark.slow
def test_the_champions_recipe_resumes_exactly(rlgames):
    words = ("train", "experiment=champion", *TINY, "games=80", "checkpoint_every=20")
    succeeds(rlgames(*words, "out=whole"))
    with full_disk("state.safetensors", games=60):
        fails(rlgames(*words, "out=broken"))
    succeeds(rlgames("train", "resume=broken"))
    assert weights_in("broken") == weights_in("whole")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("words", "notice"),
    [
        (("evaluate", "player.prune=true", "player.checkpoint=novice", "device=cpu"), "for novice: it has none"),
        (("evaluate", "player.prune=true", "evaluator=torch"), "no pruner for best: the torch evaluator"),
        (("evaluate", "player.prune=true", "device=cpu"), None),
        (("evaluate", "player.checkpoint=novice"), None),
        (("train", *TINY, "model.pruner=8", "evaluator=torch"), "the pruner learns, but"),
        (("train", *TINY, "model.pruner=8", "device=cpu"), None),
    ],
)
def test_a_command_says_when_it_cannot_prune(rlgames, words, notice):
    shown = succeeds(rlgames(*words, "games=2", "out=run"))
    assert notice in shown if notice else "pruner" not in shown
