"""Several players on one benchmark, and against one opponent on the same dice."""

from collections.abc import Collection
from pathlib import Path

from rlgames.evaluation.matches.participants import Participant
from rlgames.evaluation.matches.play import Match
from rlgames.evaluation.series.benchmark import Benchmark, Grader, Grades
from rlgames.evaluation.series.decisions import DecisionSampler
from rlgames.evaluation.series.differences import CompareResult, SampledGames, tabulate
from rlgames.evaluation.series.resumable import Series
from rlgames.evaluation.series.settings import CompareSettings
from rlgames.evaluation.series.stopping import is_futile, width_progress
from rlgames.players.loaded import LoadedPlayers


class Comparison(Series):
    settings: CompareSettings

    def __init__(
        self, settings: CompareSettings, loaded: LoadedPlayers, folder: Path, benchmark: Benchmark | None
    ) -> None:
        self._rows, sampler = settings.rows(), None
        if stand_ins := settings.stand_ins(loaded.game):
            match = Match(loaded, *stand_ins, settings.seed, "decisions", random_turns=settings.random_turns or 0)
            sizes = (settings.decision_trials, settings.sampled_games, settings.decision_games is None)
            sampler = DecisionSampler(match, tuple(self._rows.values()), *sizes)
        pairings = {row: (player, settings.opponent) for row, player in self._rows.items()}
        grader = Grader(loaded, self._rows, benchmark, settings.seed) if benchmark else None
        super().__init__(settings, loaded, folder, pairings, sampler, grader=grader)

    def progress(self) -> float:
        assert self.settings.half_width
        futile = [row for row in self._rows if is_futile(self.scores(row))]
        return width_progress(widest_margin(self._tabulated(None), futile), self.settings.half_width)

    def result(self) -> CompareResult:
        return self._tabulated(self._grader.grades(self.journal.graded) if self._grader else None)

    def _tabulated(self, grades: Grades | None) -> CompareResult:
        scores = {row: self.scores(row) for row in self._rows if self.settings.count}
        networks = {row: Participant.of(player, self._loaded).network for row, player in self._rows.items()}
        gains, sample = None, None
        if sampler := self._sampler:
            gains, cut_off, trials_cut_off = self.gains()
            player, opponent = (Participant.of(each, self._loaded) for each in sampler.match.players)
            sample = SampledGames(2 * len(gains), sampler.trials, player, opponent, cut_off, trials_cut_off)
        baseline, is_corrected = self.settings.baseline_row, self.settings.correction != "none"
        return tabulate(self._rows, scores, gains, self._loaded.game, networks, sample, baseline, is_corrected, grades)


def widest_margin(result: CompareResult, left_out: Collection[str] = ()) -> float:
    """The largest half-width of a row's strength or of a shown difference by games, or 0 if all rows are `left_out`."""
    strengths = [row.result.strength for row in result.rows if row.result and row.label not in left_out]
    by_games = (each for each in result.shown_differences if each.method == "games")
    differences = [each.sharpest for each in by_games if each.a not in left_out and each.b not in left_out]
    return max((each.margin for each in [*strengths, *differences]), default=0.0)
