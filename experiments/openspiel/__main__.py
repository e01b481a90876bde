"""MCTS beside OpenSpiel's C++ `MCTSBot`. Run it while nothing else does."""

import statistics
import time
from dataclasses import dataclass

import numpy as np
import pyspiel

from experiments.study import main, table
from rlgames.evaluation.matches.play import Match
from rlgames.evaluation.matches.results import join, summarise
from rlgames.evaluation.matches.seat import Seat
from rlgames.games import load_game
from rlgames.games.batch import bits_by_number, successors
from rlgames.players import Mcts, Player
from rlgames.players.agent import Agent, Turn
from rlgames.players.loaded import LoadedPlayers
from rlgames.reporting.terminal import percent
from rlgames.stats import rate_estimate

REPEATS = 5
SECONDS_A_MOVE = 0.05
GAMES = 100
UCT_C = 2.0  # OpenSpiel's usual constant. Its values run from −1 to 1, so this is our C = 1
MEMORY_MB = 1000


def _bot(game: pyspiel.Game, simulations: int, seed: int, solve: bool = False) -> pyspiel.MCTSBot:
    return pyspiel.MCTSBot(
        game, pyspiel.RandomRolloutEvaluator(1, seed), UCT_C, simulations, MEMORY_MB, solve, seed, False
    )


def _their_speed(name: str, simulations: int, seed: int) -> float:
    game = pyspiel.load_game(name)
    state, bot, searches = game.new_initial_state(), _bot(game, simulations, seed), 8
    while state.is_chance_node():
        state.apply_action(0)  # an opening 2-1
    started = time.process_time()
    for _ in range(searches):
        bot.step(state)
    return searches * simulations / (time.process_time() - started)


def _our_speed(name: str, simulations: int, seed: int) -> float:
    player = Mcts(simulations, solver=False, playout="random")
    loaded, numbers = LoadedPlayers.prepare(name, [player]), np.arange(100)
    with Seat(player, loaded) as seat:  # a fresh tree for each search. Event 0 is a 2-1
        seat.play(
            Turn(np.tile(loaded.game.start, (len(numbers), 1)), 0 * numbers, bits_by_number(seed, numbers), numbers)
        )
        return seat.cost.simulations / seat.cost.cpu_seconds


def speed() -> str:
    """Simulations per CPU second from the opening, with one random playout and no solver on both sides."""
    lines = []
    for name, simulations in (("connect_four", 10_000), ("backgammon", 100)):
        turns = [
            (_their_speed(name, simulations, seed), _our_speed(name, simulations, seed)) for seed in range(REPEATS)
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


class _OpenSpielAgent(Agent):
    """Follows each Connect Four game in OpenSpiel's own state, and searches for a fixed time."""

    def __init__(self, loaded: LoadedPlayers) -> None:
        super().__init__(loaded.game)
        self._theirs = pyspiel.load_game("connect_four")
        self._games: dict[int, tuple[np.ndarray, pyspiel.State]] = {}

    def choose(self, turn: Turn) -> np.ndarray:
        return np.array([self._move(*each) for each in zip(turn.states, turn.keys, turn.slots, strict=True)])

    def _move(self, state: np.ndarray, key: int, slot: int) -> int:
        last, theirs = self._games.get(slot) or (self.game.start, self._theirs.new_initial_state())
        for move, after in successors(self.game, last, 0):
            if np.array_equal(after, state):
                theirs.apply_action(move - 1)
        bot = pyspiel.MCTSBot(
            self._theirs,
            pyspiel.RandomRolloutEvaluator(1, key % 2**31),
            UCT_C,
            10**9,
            MEMORY_MB,
            True,
            key % 2**31,
            False,
            max_wall_clock_time=SECONDS_A_MOVE,
        )
        action = bot.step(theirs)
        theirs.apply_action(action)
        self._games[slot] = dict(successors(self.game, state, 0))[action + 1], theirs
        return action + 1


@dataclass(frozen=True)
class _OpenSpiel(Player):
    def open(self, loaded: LoadedPlayers) -> Agent:
        return _OpenSpielAgent(loaded)


def match() -> str:
    """The default MCTS against OpenSpiel's at Connect Four, at equal time."""
    ours = Mcts(seconds=SECONDS_A_MOVE)
    scores = join(
        Match(LoadedPlayers.prepare("connect_four", [ours]), ours, _OpenSpiel(), seed=0).play(GAMES, threads=1)
    )
    result = summarise(scores, load_game("connect_four"))
    line = {
        "games": GAMES,
        "wins": percent(result.win_rate),
        "draws": percent(result.draw_rate),
        "score, a draw as half": percent(rate_estimate((1 + scores.points.mean(axis=1)) / 2)),
        "our CPU s": f"{result.cpu_seconds.player:.0f}",
        "their CPU s": f"{result.cpu_seconds.opponent:.0f}",
    }
    return f"Each side has {SECONDS_A_MOVE} seconds a move, and its solver on.\n\n{table([line])}"


main(__file__, speed, match)
