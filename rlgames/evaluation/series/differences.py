"""The rows of a comparison, the differences between them, and which rows those tell apart.

Being within noise is not transitive: A may be within noise of B, and B of C, while C clearly beats A. So `frontier` and
`tiers` ask for a clear lead over every row that they rank lower, and never only over a neighbour.
"""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import asdict, astuple, dataclass, field, replace
from itertools import combinations, pairwise, product
from typing import Any, Literal, TypeAlias

from rlgames.arrays import Doubles
from rlgames.evaluation.matches.participants import NetworkId, Participant
from rlgames.evaluation.matches.play import Scores
from rlgames.evaluation.matches.results import (
    MatchResult,
    PairValues,
    is_match_play,
    points_a_game,
    strengths,
    summarise,
)
from rlgames.evaluation.matches.seat import Cost
from rlgames.evaluation.series.benchmark import BenchmarkUse, Grades
from rlgames.games.contract import Game
from rlgames.players import Network, Player
from rlgames.stats import LEVEL, Estimate, mean_estimate

Leads: TypeAlias = Collection[tuple[str, str]]  # (stronger, weaker), for each pair of rows that differ beyond noise
Method: TypeAlias = Literal["games", "decisions", "benchmark"]
_DECISION_SPREAD = 0.1  # about what one clear mistake costs
_COSTS = ("cpu_seconds", "decisions", "leaves", "simulations", "simulations_cut_off")


def frontier(costs: Mapping[str, float], leads: Leads) -> list[str]:
    """The rows that clearly beat every other row that costs no more, cheapest first."""
    return [
        row
        for row in sorted(costs, key=costs.__getitem__)
        if all((row, other) in leads for other in costs if other != row and costs[other] <= costs[row])
    ]


def tiers(strengths: Mapping[str, float], leads: Leads) -> list[list[str]]:
    """The rows in as many tiers as possible, weakest first, such that each clearly beats all rows of lower tiers."""
    rows = sorted(strengths, key=strengths.__getitem__)
    cuts = [cut for cut in range(len(rows) + 1) if all(pair in leads for pair in product(rows[cut:], rows[:cut]))]
    return [rows[start:end] for start, end in pairwise(cuts)]


@dataclass(frozen=True)
class Row:
    label: str
    player: Player
    result: MatchResult | None  # of its games, if it played any
    network: NetworkId | None = None
    pr: Estimate | None = None  # on the benchmark
    benchmark_cost: Cost | None = None  # of the decisions there that it answered alone

    @property
    def plies(self) -> int | None:
        return 0 if isinstance(self.player, Network) else getattr(self.player, "plies", None)

    @property
    def candidates(self) -> int | None:
        return 1 if isinstance(self.player, Network) else getattr(self.player, "candidates", None)

    @property
    def cpu_seconds_a_game(self) -> float:
        assert self.result
        return self.result.cpu_seconds.player / self.result.games

    @property
    def cpu_seconds_a_decision(self) -> float:
        """On the benchmark."""
        assert self.benchmark_cost
        return self.benchmark_cost.cpu_seconds / self.benchmark_cost.decisions

    def to_dict(self) -> dict[str, Any]:
        """The row as result.json has it, where its costs are the player's own."""
        figures: dict[str, Any] = {"games": 0, "win_rate": None, "ppg": None}
        if self.result:
            figures = asdict(self.result)
            figures["opponent_cpu_seconds"] = self.result.cpu_seconds.opponent
            figures["opponent_simulations_cut_off"] = self.result.simulations_cut_off.opponent
            figures |= {name: figures[name]["player"] for name in _COSTS}
        cost = self.benchmark_cost and dict(zip(_COSTS, astuple(self.benchmark_cost), strict=True))
        figures |= {"pr": self.pr and asdict(self.pr), "benchmark_cost": cost}
        identity = {"label": self.label, "plies": self.plies, "candidates": self.candidates}
        identity |= {key: getattr(self.player, key, None) for key in ("truncate", "trials")}
        names = {"player_label": self.player.label, "network": self.network and asdict(self.network)}
        return {**identity, "player": self.player.to_dict(), **figures, **names}


@dataclass(frozen=True)
class SampledGames:
    """The games that differences by decisions come from."""

    games: int
    trials: int  # of each disputed move
    player: Participant  # who stood in for the rows
    opponent: Participant
    cut_off: int = 0  # games that reached the turn limit
    trials_cut_off: int = 0


@dataclass(frozen=True)
class Difference:
    """The points per game of row `a` minus those of row `b`. In match play, also their shares of matches won.

    By the benchmark, it is their PR instead, where lower is better.
    """

    a: str
    b: str
    method: Method
    games: int
    ppg: Estimate | None
    adjusted: Estimate | None = None  # for luck: of the match win rate where there is one
    contradicts_games: bool = False  # by decisions: its interval lies clear of the one by games
    sample: SampledGames | None = None  # by decisions
    match_win_rate: Estimate | None = None
    pr: Estimate | None = None

    @property
    def sharpest(self) -> Estimate:
        found = self.pr or self.adjusted or self.match_win_rate or self.ppg
        assert found
        return found

    @property
    def favours_a(self) -> bool:
        return self.pr.mean < 0 if self.pr else self.sharpest.mean > 0

    @property
    def within_noise(self) -> bool:
        return self.sharpest.low <= 0 <= self.sharpest.high

    def to_dict(self) -> dict[str, Any]:
        adjusted = self.adjusted and {"match_win_rate" if self.match_win_rate else "ppg": asdict(self.adjusted)}
        within_noise = self.within_noise if self.sharpest.is_bounded else None
        return {**asdict(self), "adjusted": adjusted, "within_noise": within_noise}


@dataclass(frozen=True)
class CompareResult:
    rows: list[Row]
    differences: list[Difference]  # of each row from those above it
    against_baseline: list[Difference] = field(default_factory=list)  # if there is one; with any correction
    benchmark: BenchmarkUse | None = None

    @property
    def ranked_by(self) -> Method:
        """A benchmark is cubeless, and so does not rank the rows in play with the cube."""
        first = self.rows[0].result
        return "benchmark" if self.benchmark and not (first and first.cube) else "games"

    @property
    def costs(self) -> dict[str, float]:
        """By label, the CPU seconds of a decision on the benchmark if that ranks the rows, and else of a game."""
        is_graded = self.ranked_by == "benchmark"
        return {row.label: row.cpu_seconds_a_decision if is_graded else row.cpu_seconds_a_game for row in self.rows}

    @property
    def figures(self) -> dict[str, Estimate]:
        """By label, the figure that ranks the rows: the PR, or else the sharpest one from games."""
        is_graded = self.ranked_by == "benchmark"
        found = {row.label: row.pr if is_graded else row.result and row.result.strength for row in self.rows}
        return {label: figure for label, figure in found.items() if figure}

    @property
    def best(self) -> Row:
        """The row with the best mean. Of equal ones, the cheapest."""
        figures, costs, sign = self.figures, self.costs, 1 if self.ranked_by == "benchmark" else -1
        return min(self.rows, key=lambda row: (sign * figures[row.label].mean, costs[row.label]))

    @property
    def cheapest_good(self) -> Row:
        """The cheapest row that is within noise of the best. Where a difference has no interval, that is not known."""
        leads, best, costs, gaps = self.clear_leads(self.ranked_by), self.best.label, self.costs, self.against_best()
        good = [row for row in self.rows if gaps[row.label].is_bounded and (best, row.label) not in leads]
        return min(good, key=lambda row: costs[row.label])

    def against_best(self) -> dict[str, Estimate]:
        """By label, each row's figure less that of the best row, paired, and with no correction."""
        best = self.best.label
        ranking = [each for each in self.differences if each.method == self.ranked_by]
        later = {each.a: each.sharpest for each in ranking if each.b == best}
        return {best: Estimate(0, 0, 0)} | later | {each.b: -each.sharpest for each in ranking if each.a == best}

    @property
    def shown_differences(self) -> list[Difference]:
        return self.against_baseline or self.differences

    def row_records(self) -> list[dict[str, Any]]:
        on_frontier = {row.label for row in self.frontier}
        return [row.to_dict() | {"on_frontier": row.label in on_frontier} for row in self.rows]

    def clear_leads(self, method: Method) -> Leads:
        """(stronger, weaker), for the pairs that every difference by this method finds apart, corrected or not."""
        found = [each for each in (*self.differences, *self.against_baseline) if each.method == method]
        clear = [each for each in found if not each.within_noise and not each.contradicts_games]
        doubted = {frozenset((each.a, each.b)) for each in found if each.within_noise or each.contradicts_games}
        pairs = ((each.a, each.b) if each.favours_a else (each.b, each.a) for each in clear)
        return {pair for pair in pairs if frozenset(pair) not in doubted}

    @property
    def frontier(self) -> list[Row]:
        """The rows that beat every cheaper row beyond noise, cheapest first."""
        rows = {row.label: row for row in self.rows}
        return [rows[label] for label in frontier(self.costs, self.clear_leads(self.ranked_by))]


def tabulate(
    players: Mapping[str, Player],
    scores: Mapping[str, Scores],
    gains: Doubles | None,
    game: Game,
    networks: Mapping[str, NetworkId | None] | None = None,
    sample: SampledGames | None = None,
    baseline: str | None = None,
    is_corrected: bool = False,
    grades: Grades | None = None,
) -> CompareResult:
    """The rows' results and their differences, with Bonferroni's correction for each method if it `is_corrected`.

    `gains` is [pairs, rows], from the decision sampler. `scores` is empty if no games were played.
    """
    limits, labels = (-2 * game.max_points, 2 * game.max_points), list(players)
    results = {row: summarise(scores[row], game) for row in scores}

    def by_playing(a: str, b: str, level: float) -> Iterator[Difference]:
        first, second = scores[a], scores[b]

        def lead_in(measure: Callable[[Scores, Game, bool], PairValues], adjusted: bool) -> Estimate:
            return measure(first, game, adjusted).minus(measure(second, game, adjusted)).estimate(level)

        adjusted = None if first.luck is None else lead_in(strengths, True)
        matches = lead_in(strengths, False) if is_match_play(first) else None
        points = lead_in(points_a_game, False)
        yield (played := Difference(a, b, "games", results[a].games, points, adjusted, match_win_rate=matches))
        if gains is not None:
            lead = gains[:, labels.index(a)] - gains[:, labels.index(b)]
            sampled = mean_estimate(lead, *limits, _DECISION_SPREAD, level)
            apart = max(sampled.low, played.sharpest.low) > min(sampled.high, played.sharpest.high)
            yield Difference(a, b, "decisions", 2 * len(gains), sampled, None, apart, sample)

    def differences(a: str, b: str, level: float) -> Iterator[Difference]:
        yield from by_playing(a, b, level) if scores else ()
        if grades:
            yield Difference(
                a, b, "benchmark", 0, None, pr=grades.scale.difference(grades.losses[a], grades.losses[b], level)
            )

    def row_of(label: str) -> Row:
        row = Row(label, players[label], results.get(label), (networks or {}).get(label))
        return (
            replace(row, pr=grades.scale.of(grades.losses[label]), benchmark_cost=grades.costs[label])
            if grades
            else row
        )

    others = [] if baseline is None else [label for label in labels if label != baseline]
    level = 1 - (1 - LEVEL) / len(others) if is_corrected and others else LEVEL
    return CompareResult(
        list(map(row_of, labels)),
        [each for b, a in combinations(labels, 2) for each in differences(a, b, LEVEL)],
        [each for a in others for each in differences(a, str(baseline), level)],
        grades.use if grades else None,
    )
