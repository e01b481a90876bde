"""The vector environment, and its PettingZoo and Gymnasium faces."""

import copy
import os
import pickle
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest
import torch
from gymnasium.utils.env_checker import check_env
from gymnasium.vector import SyncVectorEnv
from pettingzoo.test import api_test, seed_test
from scipy import stats

from rlgames import VectorEnv, load, new_model, save
from rlgames.envs import aec_env, gym_env
from rlgames.errors import InputError
from rlgames.games import game_names
from rlgames.games.backgammon import GAME, Position
from rlgames.games.batch import batch
from rlgames.games.options import _highest, _uniform
from rlgames.models.fused.choice import best
from rlgames.players import Lookahead, Mcts, Network
from tests.support import ROOT, flipped, played_positions, rows
from tests.toy_games import COUNTDOWN, NIM

GAMES = [*game_names(), f"{ROOT}/examples/pig.py:PIG"]


def step_at_random(env):
    options = env.options()
    return env.step(options.best(options.random))


@pytest.mark.slow
def test_it_follows_the_rules_and_starts_finished_games_anew():
    env, ended = VectorEnv("backgammon", size=8, seed=0), 0
    for _ in range(300):
        states, dice, options = env.states.copy(), env.dice, env.options()
        for i in range(2):
            legal = {move.after for move in Position.of_board(states[i]).legal_moves(dice[i].tolist())}
            listed = flipped(options.afterstates[options.starts[i] : options.starts[i + 1]].copy())
            assert set(map(Position.of_board, listed)) == (legal or {Position.of_board(flipped(states)[i])})
        choices = options.best(options.random)
        step = env.step(choices)
        assert np.array_equal(step.afterstates, options.afterstates[options.starts[:-1] + choices])
        assert np.array_equal(step.done, step.afterstates[:, 0] == 15)
        assert np.array_equal(step.points > 0, step.done)
        assert np.array_equal(env.states, np.where(step.done[:, None], GAME.start, flipped(step.afterstates)))
        assert np.array_equal(env.turns == 0, step.done)
        ended += step.done.sum()
    assert ended > 8


def test_the_dice_are_fair_follow_the_seed_and_open_with_no_double():
    env, twin, other = (VectorEnv(size=20_000, seed=seed) for seed in (1, 1, 2))
    opening = env.events
    assert np.array_equal(opening, twin.events)
    assert not np.array_equal(opening, other.events)
    assert (env.dice[:, 0] > env.dice[:, 1]).all()
    step_at_random(env)
    second = env.events
    step_at_random(env)
    assert stats.chisquare(np.bincount(second), 20_000 * GAME.probabilities_on(1)).pvalue > 0.001
    for earlier, later in ((opening, second), (second, env.events)):
        assert stats.chi2_contingency(stats.contingency.crosstab(earlier, later).count).pvalue > 0.001
    env.reset(seed=2)
    assert np.array_equal(env.events, other.events)


@pytest.mark.slow
def test_an_endless_game_is_truncated():
    env = VectorEnv(replace(COUNTDOWN), size=2)
    steps = [env.step([0, 1]) for _ in range(7)]
    assert [step.truncated.all() for step in steps] == [False] * 5 + [True, False]
    assert not any(step.done.any() or step.points.any() for step in steps)


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        (lambda env: env.step([0, 0]), "must be 3 whole numbers"),
        (lambda env: env.step(np.zeros((3, 1), int)), "must be 3 whole numbers"),
        (lambda env: env.step(np.zeros(3)), "not float64"),
        (lambda env: env.step([[0], 0, 0]), "whole numbers"),
        (lambda env: env.step([0, -1, 0]), r"choices\[1\] is -1"),
        (lambda env: env.step(env.options().counts), r"choices\[0\] is"),
        (lambda env: env.reset(np.zeros((3, 28), int)), "no possible state"),
        (lambda env: env.reset([GAME.start] * 2), "a row for each of the 3 games"),
        (lambda env: env.reset([Position.parse("AQAAAAAAAAAAAA")] * 3), "a game that is over"),
        (lambda env: setattr(env, "states", np.ones((3, 28))), "whole numbers"),
        (lambda env: env.reset(dice=[(3, 1)] * 2), r"shape \[3, 2\], not \[2, 2\]"),
        (lambda env: env.reset(dice=(0, 1)), "from 1 to 6, not 0"),
        (lambda env: env.reset(events=21), "from 0 to 20"),
        (lambda env: env.reset(dice=(3, 1), events=0), "not both"),
        (lambda env: VectorEnv("tic_tac_toe", 1).reset(dice=(3, 1)), "tic_tac_toe has none"),
        (lambda env: env.reset(seed=-1), "seed: must be from 0"),
        (lambda env: VectorEnv(size=0), "size: must be from 1"),
    ],
)
def test_a_mistake_is_refused_and_changes_nothing(mistake, cause):
    env, twin = VectorEnv(size=3), VectorEnv(size=3)
    with pytest.raises(InputError, match=cause):
        mistake(env)
    for _ in range(3):
        np.testing.assert_equal(step_at_random(env), step_at_random(twin))


def test_writing_to_its_arrays_or_those_of_its_options_is_an_error():
    env = VectorEnv(size=3)
    arrays = [env.states, env.events, env.dice, env.turns, VectorEnv("tic_tac_toe", 1).options().actions]
    for name in ("states", "events", "moves", "starts", "afterstates", "counts", "owners", "random"):
        arrays.append(getattr(env.options(), name))
    for array in arrays:
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 1
    with pytest.raises(AttributeError):
        env.dice = [(3, 1)] * 3


def read_only_signatures(kernels):
    return [kinds for each in kernels for kinds in each.signatures if "readonly" in " ".join(map(str, kinds))]


@pytest.mark.filterwarnings("error")
def test_its_arrays_go_back_in_with_no_warning_and_compile_no_kernel_again():
    env, network, single = VectorEnv(size=3), load("novice"), gym_env(opponent=Network("novice"))
    options, rules = env.options(), batch(GAME)
    kernels = (rules.expand, rules.afterstates, rules.positions_after, rules.results, _highest, _uniform, best)
    before = read_only_signatures(kernels)
    with patch.object(torch, "as_tensor", wraps=torch.as_tensor) as as_tensor:  # torch warns only once in a process
        network.module(options.afterstates)
    assert as_tensor.call_args_list[0].args[0].flags.writeable
    network.best(env.states, env.events)
    env.step(options.sample(network.after_equity(options.afterstates) + options.best(options.random)[0]))
    env.reset(env.states, dice=env.dice)
    single.reset(seed=0)
    single.step(0)
    assert read_only_signatures(kernels) == before


def test_given_dice_are_those_of_the_first_turn_only():
    env, twin, states = VectorEnv(size=3), VectorEnv(size=3), played_positions()[0][50:53]
    env.reset(states, dice=[(1, 3), (6, 6), (5, 2)])
    twin.reset(states)
    assert env.dice.tolist() == [[3, 1], [6, 6], [5, 2]]
    assert env.options().counts[1] == max(len(Position.of_board(states[1]).legal_moves((6, 6))), 1)
    step_at_random(env), step_at_random(twin)
    assert np.array_equal(env.events, twin.events)
    env.reset(dice=(2, 1))
    assert env.dice.tolist() == [[2, 1]] * 3
    env.reset(states, events=[20, 0, 1])
    assert env.dice.tolist() == [[6, 6], [2, 1], [3, 1]]


def test_every_move_of_the_widest_known_roll_is_an_action():
    row = max(rows("legal_moves"), key=lambda row: row["count"])
    env = aec_env("backgammon")
    env._game._env.reset([Position.parse(row["position"])], dice=row["dice"])
    env._game._look()
    assert env.observe("player_0")["action_mask"].sum() == row["count"] > 1000
    assert env.action_space("player_0").n == 3060
    env.step(row["count"] - 1)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("game", GAMES, ids=lambda game: game.rpartition("/")[2])
def test_both_faces_pass_their_libraries_own_checks(game):
    api_test(aec_env(game), num_cycles=300)
    seed_test(lambda: aec_env(game), num_cycles=50)
    check_env(gym_env(game, render_mode="ansi"), skip_render_check=False)


def test_pettingzoo_pays_both_agents_and_refuses_a_masked_action():
    env, paid = aec_env("tic_tac_toe"), {}
    env.reset(seed=0)
    cells = iter([1, 4, 2, 5, 3])
    for agent in env.agent_iter():
        observation, paid[agent], is_over, _, _ = env.last()
        if not is_over and not observation["action_mask"][0]:
            with pytest.raises(InputError, match="action 0 is not legal"):
                env.step(0)
        env.step(None if is_over else next(cells) - 1)
    assert paid == {"player_0": 1, "player_1": -1}


@pytest.mark.parametrize(("game", "opponent"), [("backgammon", "pubeval"), ("connect_four", Mcts(200))])
def test_in_gymnasium_random_play_loses_to_the_opponent_from_either_seat(game, opponent):
    env, rewards, starts = gym_env(game, opponent=opponent), [], set()
    for seed in range(20):
        _, info = env.reset(seed=seed)
        starts.add(np.array_equal(info["state"], env._game.game.start))
        is_over = False
        while not is_over:
            assert np.array_equal(np.flatnonzero(env.action_masks()), info["actions"])
            _, reward, is_over, _, info = env.step(env.np_random.choice(info["actions"]))
        rewards.append(reward)
    assert np.mean(rewards) < -0.8
    assert starts == {True, False}


def test_in_gymnasium_a_win_is_paid_and_a_masked_action_loses_with_a_warning():
    env, rewards = gym_env("tic_tac_toe"), set()
    for seed in range(30):
        (_, info), is_over = env.reset(seed=seed), False
        while not is_over:
            _, reward, is_over, _, info = env.step(info["actions"][0])
        rewards.add(reward)
    assert rewards >= {1, -1}
    env.reset(seed=0)
    env.step(action := np.flatnonzero(env.action_masks())[0])
    with pytest.raises(InputError, match="from 0 to 8"):
        env.step(9)
    with pytest.warns(UserWarning, match="loses the game"):
        assert env.step(action)[1:3] == (-1, True)


def test_gymnasiums_vector_environment_takes_it():
    envs = SyncVectorEnv([lambda: gym_env("backgammon")] * 3)
    _, info = envs.reset(seed=0)
    assert envs.step([actions[0] for actions in info["actions"]])[0].shape == (3, 196 + 21)


@pytest.mark.slow
def test_a_position_that_its_mover_has_already_won_or_that_has_no_move_is_refused():
    with pytest.raises(InputError, match="no possible state"):
        VectorEnv("tic_tac_toe", 1).reset([[0b1110, 0b10111110]])
    env = VectorEnv(NIM, 2)
    with pytest.raises(InputError, match="has no legal move"):
        env.reset([[-5], [4]])
    assert env.states.tolist() == [[22], [22]]


@pytest.mark.parametrize("scores", [np.zeros(1), np.zeros((9, 1)), ["a"] * 9, [np.nan] * 9])
def test_scores_that_do_not_fit_the_options_are_refused(scores):
    options = VectorEnv("tic_tac_toe", 1).options()
    for choose in (options.best, options.sample):
        with pytest.raises(InputError, match="must be 9 numbers"):
            choose(scores)


def go_on(env, steps=30):
    """Some steps in any of the environments, and all that they showed."""
    seen = []
    for number in range(steps):
        if isinstance(env, VectorEnv):
            seen.append([*step_at_random(env), env.states, env.events])
        elif hasattr(env, "last"):
            observation, reward, *ends, info = env.last()
            seen.append([observation, reward])
            env.reset() if any(ends) else env.step(info["actions"][number % len(info["actions"])])
        else:
            actions = np.flatnonzero(env.action_masks())
            seen.append(env.step(actions[number % len(actions)]) if len(actions) else env.reset())
    return seen


COUNTING_PLAYER = """
class Counting:
    turns = 0

    def __call__(self, decision):
        self.turns += 1
        return decision.moves[self.turns % len(decision.moves)]
"""
IN_A_NEW_PROCESS = """
import pickle, sys
envs = pickle.load(sys.stdin.buffer)
from tests.envs.test_envs import go_on
pickle.dump([go_on(env) for env in envs], sys.stdout.buffer)
"""


def in_mid_game(env):
    env.reset(seed=3)
    go_on(env, 3)
    return env


def of_every_kind():
    Path("counting.py").write_text(COUNTING_PLAYER)
    save(new_model(game="connect_four", encoding="stones", hidden=[4], seed=0), "net")
    pig = GAMES[-1]
    return [
        *(VectorEnv(game, size=5) for game in ("backgammon", pig, NIM)),
        *(aec_env(game) for game in ("hypergammon_2", "connect_four", pig, NIM)),
        gym_env(pig),
        gym_env("backgammon", "pubeval"),
        gym_env("backgammon", Lookahead(checkpoint="novice", plies=1)),
        gym_env("connect_four", Mcts(50)),
        gym_env("connect_four", Mcts(20, checkpoint="best")),
        gym_env("connect_four", Network("net")),
        gym_env("connect_four", "counting.py:Counting"),
        gym_env("tic_tac_toe", "perfect"),
    ]


@pytest.mark.slow
def test_a_copy_made_in_mid_game_goes_on_identically_here_and_in_a_new_process():
    envs = list(map(in_mid_game, of_every_kind()))
    copies, pickled = copy.deepcopy(envs), pickle.dumps(envs)
    expected = [go_on(env) for env in envs]
    np.testing.assert_equal([go_on(env) for env in copies], expected)
    Path("counting.py").unlink()
    command = [sys.executable, "-c", IN_A_NEW_PROCESS]
    answer = subprocess.check_output(command, input=pickled, env=os.environ | {"PYTHONPATH": str(ROOT)})
    np.testing.assert_equal(pickle.loads(answer), expected)


@pytest.mark.gnubg
def test_a_copy_starts_an_engine_of_its_own():
    with in_mid_game(gym_env("backgammon", "gnubg")) as env, pickle.loads(pickle.dumps(env)) as other:
        expected = go_on(env, 5)
        env.close()
        np.testing.assert_equal(go_on(other, 5), expected)


def test_a_game_that_no_module_holds_is_copied_but_not_pickled():
    env = in_mid_game(VectorEnv(replace(NIM, max_turns=3), size=2))
    np.testing.assert_equal(go_on(copy.deepcopy(env)), go_on(env))
    with pytest.raises(InputError, match="must be at the top level of a module"):
        pickle.dumps(env)
