"""The errors of the benchmark's own values: the noise of its dice, and its bias towards the network that judged it."""

import math

import numpy as np
from scipy.stats import chi2

from experiments.benchmark.graded import benchmark, judge_with, pr_text
from experiments.study import sized, table
from rlgames.players import Lookahead
from rlgames.stats import mean_estimate

_DRAWS = 400  # of the true values of a decision's moves
_REPEATED = 50  # close decisions
_DOUBT = 4  # standard errors of the second move's loss, within which a decision is close


def floor() -> str:
    """The PR that the noise of the judge's dice alone gives a player, and a check of the errors that it rests on."""
    sheet, random = benchmark(6500), np.random.default_rng(0)
    rows = sheet.rows
    weights = np.array([row["weight"] for row in rows])
    losses = np.array([_loss_by_noise(row, random) for row in rows])
    noise = mean_estimate(500 * losses * weights / weights.mean(), 0, 3000)
    close = sized([number for number, row in enumerate(rows) if _is_close(row)][:_REPEATED], [0])
    again = sheet.labelled_by(judge_with("best_2"), 1, close).rows
    squares = sum(_change(rows[number], again[number]) ** 2 for number in close)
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
    sample = benchmark(1000)
    picks = {n: [sample.grade(Lookahead(name, n)).choices for name in ("best_2", "best_1")] for n in (0, 2)}
    disputed = [i for i in range(len(sample.rows)) if any(ours[i] != earlier[i] for ours, earlier in picks.values())]
    by_earlier = sample.labelled_by(judge_with("best_1"), 2, sized(disputed, [0]))
    lines = []
    for plies, (ours, earlier) in picks.items():
        leads = [sheet.losses(earlier) - sheet.losses(ours) for sheet in (sample, by_earlier)]
        lines.append({"plies": plies})
        for heading, lead in zip(("lead by the benchmark", "lead by best_1 as the judge"), leads, strict=True):
            lines[-1][heading] = pr_text(sample.difference(lead, 0 * lead), "+")
        lines[-1]["half the gap"] = pr_text(sample.difference(leads[0] / 2, leads[1] / 2), "+")
    return f"""{table(lines)}

How far `best_2` leads `best_1` in PR, on the benchmark's first {len(sample.rows):,} decisions. `best_1` judged the \
{len(disputed)} in which the two choose differently. If each judge flatters its own network alike, the last column is \
what the benchmark adds to the lead of `best_2`."""
