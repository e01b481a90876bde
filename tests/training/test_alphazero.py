"""PUCT, and AlphaZero on top of it."""

import re
from pathlib import Path

import numpy as np
import pytest

import rlgames as library
from experiments.small_games.exhaustive import lost_lines
from rlgames.errors import InputError
from rlgames.games import load_game
from rlgames.games.batch import batch, bits_by_number, sample_afterstates, successors
from rlgames.games.contract import ONGOING
from rlgames.games.options import Options
from rlgames.games.reading import read_situation
from rlgames.games.symmetry import action_sources
from rlgames.models.backend import Backend
from rlgames.players import Mcts, Network
from rlgames.search.puct import PRIOR_TEMPERATURE, Forest
from rlgames.training.settings import TrainSettings
from tests.ranks import ranks, said, statuses
from tests.support import DEVICES, ROOT, curves_in, fail_write, games_of, opened, result_of, turn_of, weights_in

pytestmark = pytest.mark.slow

GAME = load_game("connect_four")
SMALL = ("game=connect_four", "algorithm=alphazero", "model.hidden=[16]", "td.games_per_round=20", "eval.opponents=[]")


def guide(policy):
    network = library.new_model(game="connect_four", seed=0, hidden=[32], activation="tanh", policy=policy)
    for weights in network.parameters():
        weights.data *= 4
    return Backend().freeze(network)


class NaiveNode:
    """PUCT with no solver, one simulation at a time. Values are from 0 to 1, for the player who moved into it."""

    def __init__(self, state, prior=1.0, guess=0.0):
        self.state, self.prior, self.guess, self.visits, self.total, self.children = state, prior, guess, 0, 0.0, {}

    def simulate(self, evaluator, exploration):
        def score(child):
            mean = child.total / child.visits if child.visits else child.guess
            return mean + exploration * child.prior * self.visits**0.5 / (1 + child.visits)

        if (result := batch(GAME).results(self.state[None])[0]) != ONGOING:
            value = (1 + result) / 2
        elif self.children:
            value = 1 - max(self.children.values(), key=score).simulate(evaluator, exploration)
        else:
            value = self.expand(evaluator)
        self.visits, self.total = self.visits + 1, self.total + value
        return value

    def expand(self, evaluator):
        moves, states = zip(*successors(GAME, self.state, 0), strict=True)
        outcomes, odds = evaluator.outcomes_and_policy(batch(GAME).afterstates_of(np.array([self.state, *states])))
        own, *equities = GAME.outcomes.equity(outcomes)
        if evaluator.has_policy:
            weights, equities = np.exp(odds[0, np.array(moves) - 1]), [-own] * len(moves)
        else:
            weights, own = np.exp(np.array(equities) / PRIOR_TEMPERATURE), -max(equities)
        for move, state, weight, equity in zip(moves, states, weights, equities, strict=True):
            self.children[move] = NaiveNode(state, weight / weights.sum(), (1 + equity) / 2)
        return (1 + own) / 2


@pytest.mark.parametrize("policy", [False, True])
def test_a_forest_visits_what_a_naive_search_of_each_tree_does(policy):
    evaluator, states = guide(policy), batch(GAME).positions_after(sample_afterstates(GAME))[::40].copy()
    numbers = np.arange(len(states))
    options = Options.of(GAME, states, numbers * 0, bits_by_number(0, numbers))
    forest, expected = Forest.of(evaluator, options, 60, 1.5, solver=False), []
    for _ in range(60):
        forest.simulate()
    for state in states:
        root = NaiveNode(state)
        for _ in range(61):
            root.simulate(evaluator, 1.5)
        expected += [child.visits for child in root.children.values()]
    found = forest.nodes[forest.places_of(options)]["visits"]
    assert np.mean(found == expected) > 0.9  # ties, such as two wins at once, go either way
    assert np.add.reduceat(found, options.starts[:-1]).tolist() == [60] * len(states)


def test_mcts_takes_its_priors_from_a_policy_and_values_one_state_a_simulation():
    for policy, name in ((True, "policy"), (False, "values")):
        library.save(library.new_model(game="connect_four", seed=0, policy=policy), name)
        agent = opened(Mcts(100, checkpoint=name, solver=False), "connect_four")
        ranking = agent.rank(turn_of(GAME.start))
        assert sum(figures["visits"] for _, figures in ranking) == 99
        assert agent.leaves == 100 if policy else agent.leaves > 600
    favourite = library.load("policy").policy(GAME.start[None])[0].argmax() + 1
    for player in (Network("policy"), Mcts(1, checkpoint="policy")):
        assert opened(player, "connect_four").choose(turn_of(GAME.start))[0] == favourite
    assert opened(Network("policy"), "connect_four").rank(turn_of(read_situation(GAME, "171716").state))[0].move == 1


def test_a_full_tree_is_searched_on():
    library.save(library.new_model(game="connect_four", seed=0, hidden=[8]), "values")
    agent = opened(Mcts(6000, checkpoint="values", tree_mb=1), "connect_four")
    assert sum(figures["visits"] for _, figures in agent.rank(turn_of(GAME.start))) == 5999


def test_mirrored_samples_get_mirrored_policies():
    assert action_sources(GAME).tolist() == [[6, 5, 4, 3, 2, 1, 0], [0, 1, 2, 3, 4, 5, 6]]
    game = load_game("tic_tac_toe")
    for symmetry, sources in zip(game.symmetries, action_sources(game), strict=False):
        for cell in range(9):
            image = symmetry(np.array([[0, 2 << sources[cell]]]))
            assert image[0, 1] == 2 << cell


def test_a_policys_notes_come_back_row_by_row_and_games_open_with_random_moves():
    def first_column(options):
        return library.Noted(
            np.zeros(len(options.states), int), np.column_stack([options.states, options.counts * 0 + options.turn])
        )

    played = games_of(GAME, 0, range(300), random_turns=3).play(first_column)
    assert np.array_equal(played.notes, np.column_stack([played.states, played.turn]))
    shares = [played.explored[played.turn == turn].mean() for turn in range(4)]
    assert shares == pytest.approx(np.array([3, 2, 1, 0]) / 4 * 6 / 7, abs=0.08)


@pytest.mark.parametrize("root", ["puct", "gumbel"])
def test_it_never_loses_at_tic_tac_toe(rlgames, root):
    assert rlgames("train", "game=tic_tac_toe", "algorithm=alphazero", f"alphazero.root={root}", "out=run").status == 0
    assert lost_lines(library.load("run")) == 0
    assert lost_lines(library.load("run/checkpoints/games-00000000000.safetensors")) > 0
    assert result_of("run")["exact"][-1]["loss"] == 0
    assert {"train/policy_loss", "train/value_loss"} <= curves_in("run").keys()


@pytest.mark.parametrize(
    "words", [("alphazero.root=puct",), ("model.body=resnet", "model.hidden=[4]", "optim.name=adam")]
)
def test_it_resumes_exactly(rlgames, monkeypatch, words):
    words = ("train", *SMALL, *words, "games=100", "checkpoint_every=20", "threads=1")
    assert rlgames(*words, "out=whole").status == 0
    with monkeypatch.context() as patch:
        fail_write(patch, 9)
        assert rlgames(*words, "out=broken").status == 1
    assert re.search("resumed at [2468]0 games", rlgames("train", "resume=broken").out)
    assert weights_in("broken") == weights_in("whole")
    assert (
        rlgames(
            "evaluate", "game=connect_four", "player=mcts", "player.simulations=9", "player.checkpoint=whole", "games=2"
        ).status
        == 0
    )


def test_threads_and_ranks_learn_what_one_thread_does(rlgames):
    words = (*SMALL, "td.games_per_round=250", "games=750")
    assert [rlgames("train", *words, f"threads={count}", f"out={count}").status for count in (1, 2)] == [0, 0]
    with ranks(2, *words, "threads=1", "out=shared") as processes:
        assert statuses(processes) == [0, 0], said("rank0") + said("rank1")
    assert weights_in("1") == weights_in("2") == weights_in("shared")


@pytest.mark.parametrize("device", DEVICES)
def test_it_runs_on_a_device_and_against_an_opponent(rlgames, device):
    words = (*SMALL, "games=40", f"device={device}", "evaluator=torch", "td.opponent=random", "out=run")
    assert "takes the host loop" in rlgames("train", *words).out
    assert weights_in("run") != weights_in("run/checkpoints/games-00000000000.safetensors")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (("algorithm=alphazero",), "alphazero is for games without dice, and backgammon has them"),
        (("algorithm=alphazero", f"game={ROOT}/examples/pig.py:PIG"), "alphazero is for games without dice"),
        ((*SMALL, "td.temperature=0.1"), "Give alphazero.temperature"),
        ((*SMALL, "alphazero.noise=0.5"), "alphazero.noise: is for root=puct"),
        ((*SMALL, "td.games_at_once=8"), "algorithm=alphazero needs whole games"),
        ((*SMALL, "model.policy=false"), "needs a network with a policy"),
        (("game=connect_four", "model.policy=true"), "td learns no policy"),
        (("game=connect_four", "alphazero.simulations=5"), "is for algorithm=alphazero"),
    ],
)
def test_what_does_not_fit_is_refused_by_name(rlgames, words, message):
    status, _, error = rlgames("train", *words)
    assert (status, message in error, Path("runs").exists()) == (2, True, False), error


def test_a_value_network_has_no_policy_to_give():
    with pytest.raises(InputError, match="has no policy"):
        library.load("best", game="tic_tac_toe").policy(load_game("tic_tac_toe").start[None])


def test_another_root_changes_only_the_simulations():
    usual, other = (
        TrainSettings(game="connect_four", algorithm="alphazero", alphazero=given).alphazero.to_dict()
        for given in ({}, {"root": "puct"})
    )
    assert {key for key in usual if usual[key] != other[key]} == {"root", "simulations"}


def test_an_algorithm_with_no_value_network_learns_connect_four_with_its_defaults(rlgames):
    algorithm = f"algorithm={ROOT}/examples/q_learning.py:QLearning"
    assert rlgames("train", "game=connect_four", algorithm, "games=20", "eval.opponents=[]").status == 0
