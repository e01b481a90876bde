"""Speeds beside OpenSpiel's. It is a peer: `pip install open-spiel`."""

import random
import statistics
import time

import numpy as np

import rlgames
from experiments.study import seeds, sized, spread, table
from rlgames.evaluation.matches.seat import Seat
from rlgames.games.batch import bits_by_number
from rlgames.players import Mcts
from rlgames.players.agent import Turn
from rlgames.players.loaded import LoadedPlayers

REPEATS = 5
UCT_C = 2.0  # OpenSpiel's usual constant. Its values run from −1 to 1, so this is our C = 1
MEMORY_MB = 1000


def _their_speed(name: str, simulations: int, seed: int) -> float:
    import pyspiel

    game = pyspiel.load_game(name)
    bot = pyspiel.MCTSBot(
        game, pyspiel.RandomRolloutEvaluator(1, seed), UCT_C, simulations, MEMORY_MB, False, seed, False
    )
    state, searches = game.new_initial_state(), sized(8, 1)
    while state.is_chance_node():
        state.apply_action(0)  # an opening 2-1
    started = time.process_time()
    for _ in range(searches):
        bot.step(state)
    return searches * simulations / (time.process_time() - started)


def _our_speed(name: str, simulations: int, seed: int) -> float:
    player = Mcts(simulations, solver=False, playout="random")
    loaded, numbers = LoadedPlayers.prepare(name, [player]), np.arange(sized(100, 1))
    with Seat(player, loaded) as seat:  # a fresh tree for each search. Event 0 is a 2-1
        seat.play(
            Turn(np.tile(loaded.game.start, (len(numbers), 1)), 0 * numbers, bits_by_number(seed, numbers), numbers)
        )
        return seat.cost.simulations / seat.cost.cpu_seconds


def mcts() -> str:
    """Simulations per CPU second from the opening, with one random playout and no solver on both sides."""
    lines = []
    for name, simulations in (("connect_four", 10_000), ("backgammon", 100)):
        turns = [
            (_their_speed(name, simulations, seed), _our_speed(name, simulations, seed)) for seed in seeds(REPEATS)
        ]
        theirs, ours = map(statistics.median, zip(*turns, strict=True))
        ratios = [our / their for their, our in turns]
        lines.append(
            {
                "game": name,
                "simulations a search": f"{simulations:,}",
                "OpenSpiel": f"{theirs:,.0f}",
                "rlgames": f"{ours:,.0f}",
                f"median ratio of {REPEATS}": f"{statistics.median(ratios):.1f}",
                "range": f"{min(ratios):.1f} to {max(ratios):.1f}",
            }
        )
    return table(lines)


def _their_moves_per_second(seed: int) -> float:
    import pyspiel

    game, rng, moves, started = pyspiel.load_game("backgammon"), random.Random(seed), 0, time.process_time()
    while time.process_time() < started + sized(2, 0.01):
        state = game.new_initial_state()
        while not state.is_terminal():
            if state.is_chance_node():
                state.apply_action(rng.choices(*zip(*state.chance_outcomes(), strict=True))[0])
            else:
                state.apply_action(rng.choice(state.legal_actions()))
                moves += 1
    return moves / (time.process_time() - started)


def _our_moves_per_second(seed: int) -> float:
    env, rng, moves = rlgames.VectorEnv("backgammon", size=4096, seed=seed), np.random.default_rng(seed), 0
    started = time.process_time()
    while time.process_time() < started + sized(2, 0.01):
        options = env.options()
        assert len(options.afterstates)
        env.step(rng.integers(options.counts))
        moves += env.size
    return moves / (time.process_time() - started)


def vector_env() -> str:
    """Random backgammon moves per CPU second, beside OpenSpiel from Python."""
    _our_moves_per_second(0)  # compiles
    speeds = np.array([(_their_moves_per_second(seed), _our_moves_per_second(seed)) for seed in seeds(REPEATS)])
    theirs, ours = np.median(speeds, axis=0)
    line = {
        "OpenSpiel": f"{theirs:,.0f}",
        "VectorEnv": f"{ours:,.0f}",
        "ratio": spread(speeds[:, 1] / speeds[:, 0], ".2f"),
    }
    return (
        f"{table([line])}\n\nMedians of 5 rounds of 2 CPU seconds each, in turns; the ratios' range is in brackets. "
        "`VectorEnv` has 4,096 games, and also builds the afterstate of every legal move. OpenSpiel plays a double as "
        "two moves, and both count for it."
    )
