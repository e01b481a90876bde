"""95% intervals from independent samples, such as pairs of games."""

import math
from collections.abc import Sequence
from dataclasses import astuple, dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri, stdtrit

__all__ = ["Estimate"]

_UPPER_TAIL = 0.975
_LEAST_FREEDOM = 0.1  # at which the quantile is already beyond any limits


@dataclass(frozen=True)
class Estimate:
    """A mean with its 95% interval."""

    mean: float
    low: float
    high: float

    @property
    def margin(self) -> float:
        """Half the width of the interval."""
        return (self.high - self.low) / 2


def mean_estimate(samples: ArrayLike, low: float, high: float, spread: float = 0.0) -> Estimate:
    """Student's interval for a mean that is known to lie from `low` to `high`.

    A few samples of a coarse quantity are often all equal. `spread` is the deviation of one imagined sample that is
    added to the variance, so that such an interval is not a point. Skewed samples also stretch the interval on the
    side of their long tail, by the Cornish-Fisher term. Both effects fade faster than the interval shrinks.
    """
    values = np.asarray(samples, np.float64)
    count, mean = len(values), float(values.mean())
    centre = min(max(mean, low), high)
    if count < 2:
        return Estimate(centre, low, high)
    variance = (float(np.square(values - mean).sum()) + spread**2) / (count - 1)
    quantile = float(stdtrit(count - 1, _UPPER_TAIL))
    margin = quantile * math.sqrt(variance / count)
    lean = float(((values - mean) ** 3).mean()) * (2 * quantile**2 + 1) / (6 * count * variance) if variance else 0.0
    below, above = mean - margin + min(lean, 0), mean + margin + max(lean, 0)
    return Estimate(centre, max(min(below, centre), low), min(max(above, centre), high))


def rate_estimate(samples: ArrayLike) -> Estimate:
    """Wilson's interval for the mean of shares from 0 to 1, at the effective sample size that their variance gives.

    That size is the number of samples when they are all 0 or 1, and more when they lie in between.
    """
    values = np.asarray(samples, np.float64)
    count, mean = len(values), float(values.mean())
    if count < 2:
        return Estimate(mean, 0.0, 1.0)
    coin = mean * (1 - mean)
    variance = (float(np.square(values - mean).sum()) + coin) / (count + 1)  # with one imagined sample, as above
    size = count * coin / variance if coin else count
    pull = float(stdtrit(count - 1, _UPPER_TAIL)) ** 2 / size
    centre = (mean + pull / 2) / (1 + pull)
    margin = math.sqrt(pull * coin + pull**2 / 4) / (1 + pull)
    return Estimate(mean, max(min(centre - margin, mean), 0.0), min(max(centre + margin, mean), 1.0))


def pooled_estimate(estimates: Sequence[Estimate], sizes: ArrayLike, low: float, high: float) -> Estimate:
    """The mean of several runs' matches, each weighed by its size, with an interval for all runs of their kind.

    It is a random-effects interval. A run's result varies by its match's noise, and by a variance between runs that is
    estimated by the method of moments and is at least 0 (DerSimonian and Laird, 1986). Student's quantile allows for
    the few runs, counted by Kish's effective sample size: where one match has nearly all the games, there is in effect
    one run, and no limit to how others might differ. With matches of one size, this is the modified Knapp-Hartung
    interval: Student's, unless the runs agree better than their matches' noise allows. Neither side is ever narrower
    than that noise alone makes it. One run has just its match's interval.
    """
    if len(estimates) == 1:
        return estimates[0]
    means, lows, highs = np.array([astuple(estimate) for estimate in estimates]).T
    shares = np.asarray(sizes, np.float64) / np.sum(sizes)
    mean, concentration = float(shares @ means), float(shares @ shares)
    noise = float(np.square(shares * (highs - lows) / (2 * ndtri(_UPPER_TAIL))).sum())  # as a variance of the mean
    scatter = float(shares @ np.square(means - mean))  # of which the matches' noise explains (runs - 1) * noise
    between_runs = max(scatter - (len(means) - 1) * noise, 0) / (1 - concentration)
    freedom = max(1 / concentration - 1, _LEAST_FREEDOM)
    margin = float(stdtrit(freedom, _UPPER_TAIL)) * math.sqrt(noise + concentration * between_runs)
    below, above = (max(margin, float(np.linalg.norm(shares * (ends - means)))) for ends in (lows, highs))
    return Estimate(mean, max(mean - below, low), min(mean + above, high))
