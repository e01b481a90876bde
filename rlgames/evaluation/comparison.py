"""Several players against one opponent on the same dice."""

from pathlib import Path

from rlgames.evaluation.decisions import DecisionSampler
from rlgames.evaluation.differences import CompareResult, Sample, tabulate
from rlgames.evaluation.match import Match
from rlgames.evaluation.participants import Participant
from rlgames.evaluation.series import Series
from rlgames.evaluation.settings import CompareSettings
from rlgames.evaluation.work import Work
from rlgames.players.arena import Arena


class Comparison:
    def __init__(self, settings: CompareSettings, arena: Arena, folder: Path) -> None:
        self._arena, self._rows, sampler = arena, settings.rows(), None
        turns = settings.random_turns
        matches = {
            label: Match(arena, player, settings.opponent, settings.seed, judge=settings.luck_judge, random_turns=turns)
            for label, player in self._rows.items()
        }
        if stand_ins := settings.stand_ins(arena.game):
            match = Match(arena, *stand_ins, settings.seed, "decisions", random_turns=turns)
            sampler = DecisionSampler(match, tuple(self._rows.values()), settings.decision_trials)
        self.series = Series(Work(matches, sampler), settings, arena, folder, settings.sampled_games)

    def result(self) -> CompareResult:
        scores = {row: self.series.scores(row) for row in self._rows}
        networks = {row: Participant.of(player, self._arena).network for row, player in self._rows.items()}
        gains, sample = None, None
        if sampler := self.series.work.sampler:
            gains, cut_off, trials_cut_off = self.series.sampled()
            player, opponent = (
                Participant.of(each, self._arena) for each in (sampler.match.player, sampler.match.opponent)
            )
            sample = Sample(2 * len(gains), sampler.trials, player, opponent, cut_off, trials_cut_off)
        return tabulate(self._rows, scores, gains, self._arena.game, networks, sample)
