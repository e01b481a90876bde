"""Several players against one opponent on the same dice, and what that will cost."""

from collections.abc import Collection
from pathlib import Path

import numpy as np

from rlgames.evaluation.matches.participants import Participant
from rlgames.evaluation.matches.play import Match
from rlgames.evaluation.matches.seat import Seat
from rlgames.evaluation.matches.two_seats import PLAYER, SideMoved
from rlgames.evaluation.series.decisions import DecisionSampler
from rlgames.evaluation.series.differences import CompareResult, SampledGames, tabulate
from rlgames.evaluation.series.resumable import Series
from rlgames.evaluation.series.settings import CompareSettings
from rlgames.evaluation.series.stopping import is_futile, width_progress
from rlgames.games.turns import Turn
from rlgames.parallel import map_chunks
from rlgames.players import Network, Player
from rlgames.players.loaded import LoadedPlayers

_PAIRS, _DECISIONS = 8, 12  # from which a grid's cost is guessed


class Comparison(Series):
    settings: CompareSettings

    def __init__(self, settings: CompareSettings, loaded: LoadedPlayers, folder: Path) -> None:
        self._rows, sampler = settings.rows(), None
        if stand_ins := settings.stand_ins(loaded.game):
            match = Match(loaded, *stand_ins, settings.seed, "decisions", random_turns=settings.random_turns or 0)
            sizes = (settings.decision_trials, settings.sampled_games, settings.decision_games is None)
            sampler = DecisionSampler(match, tuple(self._rows.values()), *sizes)
        pairings = {row: (player, settings.opponent) for row, player in self._rows.items()}
        super().__init__(settings, loaded, folder, pairings, sampler)

    def progress(self) -> float:
        assert self.settings.half_width
        futile = [row for row in self._rows if is_futile(self.scores(row))]
        return width_progress(widest_margin(self.result(), futile), self.settings.half_width)

    def result(self) -> CompareResult:
        scores = {row: self.scores(row) for row in self._rows}
        networks = {row: Participant.of(player, self._loaded).network for row, player in self._rows.items()}
        gains, sample = None, None
        if sampler := self._sampler:
            gains, cut_off, trials_cut_off = self.gains()
            player, opponent = (Participant.of(each, self._loaded) for each in sampler.match.players)
            sample = SampledGames(2 * len(gains), sampler.trials, player, opponent, cut_off, trials_cut_off)
        baseline, is_corrected = self.settings.baseline_row, self.settings.correction != "none"
        return tabulate(self._rows, scores, gains, self._loaded.game, networks, sample, baseline, is_corrected)


def widest_margin(result: CompareResult, left_out: Collection[str] = ()) -> float:
    """The largest half-width of a row's strength or of a shown difference by games, or 0 if all rows are `left_out`."""
    strengths = [row.result.strength for row in result.rows if row.label not in left_out]
    by_games = (each for each in result.shown_differences if each.method == "games")
    differences = [each.sharpest for each in by_games if each.a not in left_out and each.b not in left_out]
    return max((each.margin for each in [*strengths, *differences]), default=0.0)


def cpu_seconds_a_game(settings: CompareSettings, loaded: LoadedPlayers, threads: int) -> tuple[float, float]:
    """A guess at the CPU seconds of all rows: for a game that each plays, and for one that decisions are taken from."""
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
