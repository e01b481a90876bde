"""A guess at what a grid will cost, from a few of its decisions."""

import numpy as np

from rlgames.evaluation.matches.play import Match
from rlgames.evaluation.matches.seat import Seat
from rlgames.evaluation.matches.two_seats import PLAYER, SideMoved
from rlgames.evaluation.settings import CompareSettings
from rlgames.games.turns import Turn
from rlgames.parallel import map_chunks
from rlgames.players import Network, Player
from rlgames.players.loaded import LoadedPlayers

_PAIRS, _DECISIONS = 8, 12


def cpu_seconds_a_game(settings: CompareSettings, loaded: LoadedPlayers, threads: int) -> tuple[float, float]:
    """The CPU seconds of all rows together: for a game that each plays, and for one that decisions are taken from."""
    network, turns = Network(settings.checkpoints[0]), list[Turn]()

    def keep(played: SideMoved) -> None:
        if played.side == PLAYER:
            turns.append(played.turn)

    match = Match(loaded, network, settings.opponent.stand_in or network, settings.seed, "pilot", random_turns=2)
    quick_game = sum(cost.cpu_seconds for cost in match.play_pairs(range(_PAIRS), keep).costs) / (2 * _PAIRS)
    every = Turn(*(np.concatenate(column) for column in zip(*turns, strict=True)))
    sample = every.only(np.random.default_rng(0).permutation(len(every.slots))[:_DECISIONS])
    scale = len(every.slots) / (2 * _PAIRS) / len(sample.slots)

    def tried(player: Player) -> tuple[float, list[int]]:
        with Seat(player, loaded) as seat:
            moves = seat.play(sample)[0].tolist()
            return seat.cost.cpu_seconds, moves

    seconds, moves = zip(*map_chunks(tried, settings.rows().values(), threads), strict=True)
    disputed = sum(len(set(chosen)) for chosen in zip(*moves, strict=True) if len(set(chosen)) > 1)
    choosing = scale * sum(seconds)
    return choosing, choosing + scale * disputed * settings.decision_trials * quick_game / 2
