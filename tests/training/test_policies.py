"""Policies of both kinds, and the samples that hold their moves."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch

import rlgames as library
from rlgames.errors import InputError
from rlgames.games import load_game
from rlgames.games.batch import batch, sample_afterstates
from rlgames.games.options import Options
from rlgames.models.backend import Backend
from rlgames.players import Mcts, Network, Random
from rlgames.training.learner import Learner
from rlgames.training.policies import columns_of, in_any_images, policy_scores
from rlgames.training.samples import as_tensors, checked_samples, joined, taken
from rlgames.training.settings import OptimSettings
from tests.processes import all_succeed
from tests.ranks import ranks
from tests.support import OWN_NIM, OWN_PIG, games_of, refused, succeeds, train, weights_in

TINY = ("games=20", "td.games_per_round=10", "eval.opponents=[]", "threads=1")
CODE = """import rlgames


class Foresight(rlgames.Td):
    def loss(self, batch):
        guess = self.module.extra_outputs(batch["afterstates"])
        return super().loss(batch) + (guess - batch["afterstates"][:, :2]).square().mean()


class Copy(rlgames.Algorithm):
    def collect(self, actor, games):
        def policy(options):
            choices = options.sample(actor.log_odds(options))
            return choices, self.columns_of(options) | {"options/wanted": options.softmax(options.moves)}

        return games.record(policy)[1]

    def loss(self, batch):
        return -(self.log_policy(batch) * batch["options/wanted"]).mean()
"""


def options_in(game, every=1):
    positions = batch(game).positions_after(sample_afterstates(game))[::every].copy()
    numbers = np.arange(len(positions))
    return Options.of(game, positions, batch(game).chances(numbers, 1), numbers)


def numbered(counts):
    """Samples whose moves carry their sample's number."""
    counts, numbers = np.array(counts), np.arange(len(counts))
    return {"options/owner": numbers.repeat(counts), "options": counts, "number": numbers}


def test_samples_keep_their_moves_when_they_are_taken_and_joined():
    samples = taken(joined([numbered([2, 0, 3]), numbered([1, 4])]), np.array([4, 1, 2, 2, 0]))
    assert samples["options"].tolist() == [4, 0, 3, 3, 2]
    assert samples["options/owner"].tolist() == [1, 1, 1, 1, 2, 2, 2, 2, 2, 2, 0, 0]


def test_minibatches_hold_each_sample_once_with_all_its_moves():
    module, seen = torch.nn.Linear(1, 1), []

    def loss(part):
        assert part["options/owner"].equal(part["number"].repeat_interleave(part["options"]))
        seen.append(part["number"].tolist())
        return module.bias.sum()

    learner = Learner(module, OptimSettings(name="sgd", batch_size=4), "cpu")
    learner.descend(numbered([3, 1, 7, 2, 1, 1, 9, 4, 2, 5]), loss, np.random.default_rng(0))
    assert list(map(len, seen)) == [3, 3, 4]
    assert sorted(np.concatenate(seen)) == list(range(10)) != np.concatenate(seen).tolist()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"options/owner": np.zeros(4)}, "a row for each of the 5 `options`"),
        ({"options": np.array([2.0, 3.0])}, "a count of moves"),
        ({"options": np.array([6, -1])}, "a count of moves"),
        ({"number": np.zeros(5)}, "equally many rows"),
    ],
)
def test_samples_that_do_not_fit_together_are_refused(change, cause):
    with pytest.raises(TypeError, match=cause):
        checked_samples(numbered([2, 3]) | change, "it")


@pytest.mark.parametrize("opponent", [None, Random()])
def test_recorded_samples_are_those_of_the_policys_turns_in_order(opponent):
    game = load_game("backgammon")

    def policy(options):
        return options.best(options.random), {"options": options.counts, "options/moves": options.moves}

    played, samples = games_of(game, 0, range(5), opponent=opponent).record(policy)
    options = Options.of(game, played.states[~played.by_opponent], played.events[~played.by_opponent])
    assert np.array_equal(samples["options"], options.counts)
    assert np.array_equal(samples["options/moves"], options.moves)


@pytest.mark.parametrize(
    ("name", "model", "route"),
    [
        ("backgammon", {"extra_outputs": 3}, "fused"),
        ("hypergammon", {}, "fused"),
        ("hypergammon", {"encoding": "tesauro"}, "fused"),
        ("connect_four", {"extra_outputs": 3}, "fused"),
        ("connect_four", {"pruner": 8}, "fused"),
        (OWN_PIG, {}, "torch"),
    ],
)
def test_each_evaluator_gives_the_odds_and_outcomes_that_the_learner_sees(name, model, route):
    network = library.new_model(game=name, seed=1, policy=True, **model)
    options = options_in(network.game, 3)
    scores = policy_scores(network, as_tensors(columns_of(options, network), "cpu"))
    wanted, outcomes = options.softmax(30 * scores), network(options.afterstates).detach()
    assert Backend().route(network).evaluator == route
    assert abs(wanted - 1 / options.counts[options.owners]).max() > 0.05
    for backend in (Backend(), Backend(evaluator="torch")):
        evaluator = backend.freeze(network)
        np.testing.assert_allclose(options.softmax(30 * evaluator.log_odds(options)), wanted, atol=0.01)
        np.testing.assert_allclose(evaluator.outcomes(options.afterstates), outcomes, atol=1e-4)


@pytest.mark.parametrize("name", ["tic_tac_toe", "connect_four"])
def test_actions_follow_their_position_into_its_image(name):
    network = library.new_model(game=name, seed=1, policy=True)
    game, samples = network.game, columns_of(options_in(network.game), network)
    images = in_any_images(game, samples, np.random.default_rng(0))
    assert not np.array_equal(images["options/actions"], samples["options/actions"])

    def least_image(after):
        return [min(map(tuple, each)) for each in zip(after, *(f(after.copy()) for f in game.symmetries), strict=True)]

    positions = batch(game).positions_after(images["previous_afterstates"])
    moves, starts = np.array(game.actions)[images["options/actions"]], options_in(game).starts
    assert least_image(batch(game).afterstates(positions, moves, starts)) == least_image(samples["options/afterstates"])


def best_with_policy(sign=1):
    """The pruner of `best` as a policy. With a sign of −1 it favours the worst moves."""
    best = library.load("best").module
    network = library.new_model(**replace(best.settings, policy=True).to_dict())
    network.load_state_dict(best.state_dict())
    network.pruner.layers[-1].weight.data *= sign
    return network


def test_a_policy_plays_alone_and_its_values_decide_the_cube(rlgames):
    options = options_in(load_game("backgammon"), 9)
    library.save(best_with_policy(-1), "contrary")
    network = library.load("contrary")
    choices = library.decide(Network("contrary"), options.states, events=options.events).choices
    goes_on = batch(options.game).results_after(options.afterstates[options.rows(choices)]) < 0
    assert np.array_equal(choices[goes_on], options.best(network.log_odds(options.read_only()))[goes_on])
    assert np.mean(choices == options.best(network.after_equity(options.afterstates))) < 0.5
    succeeds(rlgames("evaluate", "player.checkpoint=contrary", "opponent=random", "games=2", "cube=true"))
    with pytest.raises(InputError, match="Use log_odds"):
        network.policy(options.states)


@pytest.mark.slow
def test_a_policy_guides_a_search_with_dice():
    options = options_in(load_game("backgammon"), 30)
    equities = library.load("best").after_equity(options.afterstates)

    def loss(sign, exploration):
        player = Mcts(checkpoint=best_with_policy(sign), simulations=8, exploration=exploration)
        choices = library.decide(player, options.states, events=options.events).choices
        return np.mean(equities[options.rows(options.best(equities))] - equities[options.rows(choices)])

    assert loss(1, 100) < 0.02 < 0.05 < loss(-1, 100)
    assert loss(-1, 0) < 0.02


@pytest.mark.slow
@pytest.mark.parametrize("game", ["backgammon", "tic_tac_toe", OWN_NIM])
def test_an_own_algorithm_learns_a_policy_from_replayed_moves(game):
    Path("mine.py").write_text(CODE)
    train(f"game={game}", "algorithm=mine.py:Copy", "model.policy=true", "td.replay=2", *TINY, "out=run")
    assert weights_in("run") != weights_in("run/checkpoints/games-00000000000.safetensors")
    assert library.load("run", game=game).evaluator.has_actions == (game == "tic_tac_toe")


@pytest.mark.slow
def test_an_own_head_is_learnt_and_its_checkpoint_is_searched_with_no_code(rlgames):
    Path("mine.py").write_text(CODE)
    train("algorithm=mine.py:Foresight", "model.extra_outputs=2", "init=novice", "optim.lr=0.01", *TINY, "out=run")
    first, last = (library.load(name) for name in ("run/checkpoints/games-00000000000.safetensors", "run"))
    after = sample_afterstates(first.game)
    errors = [(each.module.extra_outputs(after).detach().numpy() - after[:, :2]) ** 2 for each in (first, last)]
    assert errors[1].mean() < errors[0].mean()
    np.testing.assert_allclose(first.after_outcomes(after), library.load("novice").after_outcomes(after), atol=1e-5)
    succeeds(rlgames("evaluate", "player=lookahead", "player.plies=1", "player.checkpoint=run", "games=2"))
    assert "for an algorithm of your own" in refused(rlgames("train", "model.extra_outputs=2"))


@pytest.mark.slow
@pytest.mark.parametrize("game", ["backgammon", "connect_four"])
def test_init_keeps_the_outcomes_when_a_policy_comes_or_goes(game):
    Path("mine.py").write_text(CODE)
    library.save(library.new_model(game=game, seed=1, hidden=[8]), "plain")
    train(f"game={game}", "algorithm=mine.py:Copy", "model.policy=true", "init=plain", *TINY, "out=added")
    train(f"game={game}", "init=added", *TINY, "out=dropped")
    after, start = sample_afterstates(load_game(game)), "checkpoints/games-00000000000.safetensors"
    for before, then, has_policy in (("plain", f"added/{start}", True), ("added", f"dropped/{start}", False)):
        before, then = library.load(before), library.load(then)
        assert then.evaluator.has_policy == has_policy
        assert bool(then.module.pruner) == (has_policy and game == "backgammon")
        np.testing.assert_allclose(then.after_outcomes(after), before.after_outcomes(after), atol=1e-5)


def test_an_own_kind_of_td_drops_a_policy_that_it_would_never_improve(rlgames):
    Path("mine.py").write_text(CODE)
    library.save(library.new_model(hidden=[8], policy=True, pruner=8), "chooser")
    words = ("train", "algorithm=mine.py:Foresight", "init=chooser", "--cfg", "job")
    assert "policy: false" in succeeds(rlgames(*words))
    assert "policy: true" in succeeds(rlgames(*words[:3], "model.policy=true", *words[3:]))


def test_a_policy_is_not_added_while_growing(rlgames):
    assert "add or drop a policy" in refused(rlgames("train", "algorithm=ppo", "init=novice", "grow=true", *TINY))


@pytest.mark.slow
@pytest.mark.parametrize("algorithm", ["ppo", "alphazero", "distill"])
def test_threads_and_ranks_learn_from_moves_what_one_thread_does(algorithm):
    words = (f"algorithm={algorithm}", "game=hypergammon_1", "model.hidden=[8]", "optim.name=adam", "eval.opponents=[]")
    words += ("td.games_per_round=200", "games=600")
    train(*words, "threads=1", "out=one")
    train(*words, "threads=2", "out=two")
    with ranks(2, *words, "threads=1", "out=ranks") as processes:
        all_succeed(processes)
    assert weights_in("one") == weights_in("two") == weights_in("ranks")
    with ranks(2, *words, "threads=1", "share_learning=true", "out=shared") as processes:
        all_succeed(processes)
    after = sample_afterstates(load_game("hypergammon_1"))
    np.testing.assert_allclose(*(library.load(name).after_equity(after) for name in ("one", "shared")), atol=0.02)
