"""The errors of the benchmark's own values: the noise of its dice, and its bias towards the network that judged it."""

import math
from dataclasses import replace
from functools import cache, partial

import numpy as np
from scipy.stats import chi2

from experiments.benchmark.graded import Sheet, benchmark, judge_with, rolled_out
from experiments.study import sized, table
from rlgames.parallel import map_chunks, thread_count
from rlgames.players import Lookahead
from rlgames.reporting.terminal import pr_text
from rlgames.stats import mean_estimate

_DRAWS = 400  # of the true values of a decision's moves
_TRIALS = 324  # of a disputed move. Their noise averages out over the disputes
_REPEATED = 50  # close decisions
_DOUBT = 4  # standard errors of the second move's loss, within which a decision is close


def floor() -> str:
    """The PR that the noise of the judge's dice alone gives a player, and a check of the errors that it rests on."""
    rows, random = benchmark(6500).rows, np.random.default_rng(0)
    weights = np.array([row["weight"] for row in rows])
    losses = np.array([_loss_by_noise(row, random) for row in rows])
    noise = mean_estimate(500 * losses * weights / weights.mean(), 0, 3000)
    close = sized([row for row in rows if _is_close(row)][:_REPEATED], rows[:1])
    again = Sheet.of_rows(close).labelled_by(judge_with("best_2"), seed=1).rows
    squares = sum(_change(first, second) ** 2 for first, second in zip(close, again, strict=True))
    low, high = np.sqrt(squares / chi2.ppf([0.975, 0.025], len(close)))
    return f"""A player that knew the values that the judge would reach with endless trials has a PR of \
**{pr_text(noise)}**.

Those values were drawn {_DRAWS} times around the recorded ones, by their standard errors, in the benchmark's first
{len(rows):,} decisions. To check these errors, the judge ran again on other dice, in the first {len(close)} decisions
whose second move is within {_DOUBT} standard errors of the best. That move's loss changed by
{math.sqrt(squares / len(close)):.2f} [{low:.2f}, {high:.2f}] standard errors, as a root mean square. Above 1, they \
would be too small."""


def _loss_by_noise(row: dict, random: np.random.Generator) -> float:
    """The mean recorded loss of the move that is truly best."""
    losses, errors = np.array([loss for _, loss in row["moves"]]), np.array([each or 0 for each in row["errors"]])
    return float(losses[random.normal(losses, errors, (_DRAWS, len(losses))).argmin(axis=1)].mean())


def _is_close(row: dict) -> bool:
    return row["moves"][1][1] < _DOUBT * (row["errors"][1] or 0)


def _change(row: dict, again: dict) -> float:
    """Of the gap between the first run's best two moves, in standard errors of that change."""
    (best, _), (second, gap) = row["moves"][:2]
    losses = dict(again["moves"])
    errors = {move: error or 0 for (move, _), error in zip(again["moves"], again["errors"], strict=True)}
    error = math.hypot(row["errors"][1] or 0, errors[best], errors[second])
    return (losses[second] - losses[best] - gap) / error if error else 0.0


def flattery() -> str:
    """How far `best_2` leads `best_1`, when each is the judge's network."""
    sample, judge = benchmark(1000), replace(judge_with("best_1"), trials=sized(_TRIALS, 2))
    value, lines = cache(partial(rolled_out, judge)), []
    for plies in (0, 2):
        ours, earlier = (sample.grade(Lookahead(name, plies)).choices for name in ("best_2", "best_1"))
        leads = sample.losses(earlier) - sample.losses(ours)
        disputed, by_earlier = sized(np.flatnonzero(leads).tolist(), [0]), np.zeros_like(leads)
        pairs = [(ours[row], earlier[row]) for row in disputed]
        by_earlier[disputed] = list(map_chunks(lambda pair: value(pair[0]) - value(pair[1]), pairs, thread_count(None)))
        lines.append(
            {
                "plies": plies,
                "disputed": len(disputed),
                "lead by the benchmark": pr_text(sample.difference(leads, 0 * leads), "+"),
                "lead by rollouts of best_1": pr_text(sample.difference(by_earlier, 0 * leads), "+"),
                "half the gap": pr_text(sample.difference(leads / 2, by_earlier / 2), "+"),
            }
        )
    return f"""{table(lines)}

How far `best_2` leads `best_1` in PR, on the benchmark's first {len(sample.rows):,} decisions. Where they choose
differently, `best_1` rolls both moves out {_TRIALS} times, with the judge's other keys. If each judge flatters its own
network alike, the last column is what the benchmark adds to the lead of `best_2`."""
