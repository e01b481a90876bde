"""Rules that end a match as soon as its answer is known. Each looks at whole pairs, in the order of their numbers."""

import math
from dataclasses import dataclass
from typing import Literal

from scipy.special import ndtr

from rlgames.evaluation.matches.play import Scores
from rlgames.evaluation.matches.repeats import are_exhausted
from rlgames.evaluation.matches.results import PairValues, money_cubes
from rlgames.stats import LEVEL, sample_variance

FEWEST_PAIRS = 50  # before a rule may stop. A variance from fewer is too often far too small
_GROWTH = 1.02  # of the pairs, between two looks
_NARROWEST_AT = 8.2  # a 95% normal-mixture bound is narrowest after this many times its prior's pairs


def is_time_to_look(before: int, pairs: int) -> bool:
    """Whether a rule looks, now that the pairs have grown from `before`."""
    return pairs >= FEWEST_PAIRS and (
        before < FEWEST_PAIRS or int(math.log(before, _GROWTH)) < int(math.log(pairs, _GROWTH))
    )


def is_futile(scores: Scores) -> bool:
    """Whether more games are of little use, since they repeat or the cube runs away. A rule then gives up."""
    if (cubes := money_cubes(scores)) and cubes.run_away:
        return True
    return scores.fingerprints is not None and are_exhausted(scores.fingerprints)


def width_progress(margin: float, wanted: float) -> float:
    """The share of the games that an interval of ±`wanted` needs. Chow and Robbins' rule stops when that reaches 1."""
    return (wanted / margin) ** 2 if margin else 1.0


@dataclass(frozen=True)
class Verdict:
    verdict: Literal["better", "not better", "undecided"]
    log_likelihood_ratio: float
    bound: float  # which that ratio must pass, upwards or downwards


@dataclass(frozen=True)
class SequentialTest:
    """Wald's test of a lead of `better_by` against a lead of 0, in the normal approximation that fishtest uses."""

    better_by: float
    error_rate: float  # of either verdict, at those two leads

    def result(self, leads: PairValues) -> Verdict:
        """The verdict on these pairs. There is none while their variance cannot be trusted."""
        variance = sample_variance(leads.values, leads.spread, leads.evidence)
        ratio = leads.evidence * self.better_by * (float(leads.values.mean()) - self.better_by / 2) / variance
        if leads.evidence < FEWEST_PAIRS or not leads.has_interval or abs(ratio) < self._bound:
            return Verdict("undecided", ratio, self._bound)
        return Verdict("better" if ratio > 0 else "not better", ratio, self._bound)

    def progress(self, leads: PairValues) -> float:
        """The share of the way to a verdict, which is at least 1 once there is one."""
        share = abs(self.result(leads).log_likelihood_ratio) / self._bound
        return min(share, leads.evidence / FEWEST_PAIRS) if leads.has_interval else 0.0

    def level(self, leads: PairValues) -> float:
        """The level at which an ordinary interval is as wide as Robbins' confidence sequence, which holds at any stop.

        The test stops when the mean is far out, so an interval at 95% would miss too often. The sequence is set, before
        any game, to be narrowest at about the test's usual length.
        """
        pairs, spread = leads.evidence, leads.spread
        prior = max(self._bound * (spread / self.better_by) ** 2 / 2, FEWEST_PAIRS) / _NARROWEST_AT
        reach = math.sqrt((1 + prior / pairs) * math.log((1 + pairs / prior) / (1 - LEVEL) ** 2))
        return min(float(2 * ndtr(reach) - 1), 1 - 1e-12)

    @property
    def _bound(self) -> float:
        return math.log((1 - self.error_rate) / self.error_rate)
