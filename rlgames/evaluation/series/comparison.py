"""Several players against one opponent on the same dice."""

from collections.abc import Collection
from pathlib import Path

from rlgames.evaluation.matches.participants import Participant
from rlgames.evaluation.matches.play import Match
from rlgames.evaluation.series.chunks import Work
from rlgames.evaluation.series.comparison_settings import CompareSettings
from rlgames.evaluation.series.decisions import DecisionSampler
from rlgames.evaluation.series.differences import CompareResult, Sample, tabulate
from rlgames.evaluation.series.resumable import Sampling, Series, matches_of
from rlgames.evaluation.series.stopping import is_futile, width_progress
from rlgames.players.loaded import LoadedPlayers


class Comparison:
    def __init__(self, settings: CompareSettings, loaded: LoadedPlayers, folder: Path) -> None:
        self._settings, self._loaded, self._rows, sampler = settings, loaded, settings.rows(), None
        matches = matches_of(settings, loaded, {row: (player, settings.opponent) for row, player in self._rows.items()})
        if stand_ins := settings.stand_ins(loaded.game):
            match = Match(loaded, *stand_ins, settings.seed, "decisions", random_turns=settings.random_turns or 0)
            sampler = DecisionSampler(match, tuple(self._rows.values()), settings.decision_trials)
        sampling = Sampling(settings.sampled_games, is_fixed=settings.decision_games is not None)
        rule = self._width_progress if settings.half_width else None
        self.series = Series(Work(matches, sampler), settings, loaded, folder, sampling, rule)

    def _width_progress(self) -> float:
        assert self._settings.half_width
        futile = [row for row in self._rows if is_futile(self.series.scores(row))]
        return width_progress(widest_margin(self.result(), futile), self._settings.half_width)

    def result(self) -> CompareResult:
        scores = {row: self.series.scores(row) for row in self._rows}
        networks = {row: Participant.of(player, self._loaded).network for row, player in self._rows.items()}
        gains, sample = None, None
        if sampler := self.series.work.sampler:
            gains, cut_off, trials_cut_off = self.series.sampled()
            player, opponent = (
                Participant.of(each, self._loaded) for each in (sampler.match.player, sampler.match.opponent)
            )
            sample = Sample(2 * len(gains), sampler.trials, player, opponent, cut_off, trials_cut_off)
        baseline, is_corrected = self._settings.baseline_row, self._settings.correction != "none"
        return tabulate(self._rows, scores, gains, self._loaded.game, networks, sample, baseline, is_corrected)


def widest_margin(result: CompareResult, left_out: Collection[str] = ()) -> float:
    """Among the strengths and the shown differences by games, of all rows but those `left_out`. It is 0 for none."""
    strengths = [row.result.strength for row in result.rows if row.label not in left_out]
    by_games = (each for each in result.shown_differences if each.method == "games")
    differences = [each.sharpest for each in by_games if each.a not in left_out and each.b not in left_out]
    return max((each.margin for each in [*strengths, *differences]), default=0.0)
