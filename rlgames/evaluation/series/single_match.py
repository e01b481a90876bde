"""The match of `evaluate`, which a rule may end early."""

from pathlib import Path

from rlgames.arrays import States
from rlgames.evaluation.matches.results import MatchResult, sharpest_leads, summarise
from rlgames.evaluation.series.resumable import Series
from rlgames.evaluation.series.stopping import SequentialTest, Verdict, is_futile, width_progress
from rlgames.evaluation.settings import EvaluateSettings
from rlgames.players.loaded import LoadedPlayers

_ROW = "player"  # in the journal


class SingleMatch(Series):
    def __init__(self, settings: EvaluateSettings, loaded: LoadedPlayers, folder: Path, starts: States | None) -> None:
        pairing = {_ROW: (settings.player, settings.opponent)}
        super().__init__(settings, loaded, folder, pairing, record=settings.export is not None, starts=starts)
        self._game, self._half_width = loaded.game, settings.half_width
        self._test = SequentialTest(settings.better_by, settings.error_rate) if settings.better_by else None

    def result(self) -> tuple[MatchResult, Verdict | None]:
        """The figures of the games so far, and the verdict of any sequential test."""
        scores = self.scores(_ROW)
        if self._test is None:
            return summarise(scores, self._game), None
        leads = sharpest_leads(scores, self._game)
        return summarise(scores, self._game, self._test.level(leads)), self._test.result(leads)

    def progress(self) -> float:
        if is_futile(scores := self.scores(_ROW)):
            return 1.0
        if self._test:
            return self._test.progress(sharpest_leads(scores, self._game))
        assert self._half_width
        return width_progress(self.result()[0].strength.margin, self._half_width)
