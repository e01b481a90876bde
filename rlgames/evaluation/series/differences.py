"""The rows of a comparison, the differences between them, and which rows those tell apart.

Being within noise is not transitive: A may be within noise of B, and B of C, while C clearly beats A. So `frontier` and
`tiers` ask for a clear lead over every row that they rank lower, and never only over a neighbour.
"""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import asdict, dataclass, field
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
from rlgames.games.contract import Game
from rlgames.players import Network, Player
from rlgames.stats import LEVEL, Estimate, mean_estimate

Leads: TypeAlias = Collection[tuple[str, str]]  # (stronger, weaker), for each pair of rows that differ beyond noise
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
    result: MatchResult
    network: NetworkId | None = None

    @property
    def plies(self) -> int | None:
        return 0 if isinstance(self.player, Network) else getattr(self.player, "plies", None)

    @property
    def candidates(self) -> int | None:
        return 1 if isinstance(self.player, Network) else getattr(self.player, "candidates", None)

    @property
    def cpu_seconds_a_game(self) -> float:
        return self.result.cpu_seconds.player / self.result.games

    def to_dict(self) -> dict[str, Any]:
        """The row as result.json has it, where its costs are the player's own."""
        figures = asdict(self.result)
        figures["opponent_cpu_seconds"] = self.result.cpu_seconds.opponent
        figures["opponent_simulations_cut_off"] = self.result.simulations_cut_off.opponent
        figures |= {name: figures[name]["player"] for name in _COSTS}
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
    """The points per game of row `a` minus those of row `b`. In match play, also their shares of matches won."""

    a: str
    b: str
    method: Literal["games", "decisions"]
    games: int
    ppg: Estimate
    adjusted: Estimate | None = None  # for luck: of the match win rate where there is one
    contradicts_games: bool = False  # by decisions: its interval lies clear of the one by games
    sample: SampledGames | None = None  # by decisions
    match_win_rate: Estimate | None = None

    @property
    def sharpest(self) -> Estimate:
        return self.adjusted or self.match_win_rate or self.ppg

    @property
    def within_noise(self) -> bool:
        return self.sharpest.low <= 0 <= self.sharpest.high

    def to_dict(self) -> dict[str, Any]:
        adjusted = self.adjusted and {"match_win_rate" if self.match_win_rate else "ppg": asdict(self.adjusted)}
        return {**asdict(self), "adjusted": adjusted, "within_noise": self.within_noise}


@dataclass(frozen=True)
class CompareResult:
    rows: list[Row]
    differences: list[Difference]  # of each row from those above it
    against_baseline: list[Difference] = field(default_factory=list)  # if there is one; with any correction

    @property
    def shown_differences(self) -> list[Difference]:
        return self.against_baseline or self.differences

    def row_records(self) -> list[dict[str, Any]]:
        on_frontier = {row.label for row in self.frontier}
        return [row.to_dict() | {"on_frontier": row.label in on_frontier} for row in self.rows]

    def clear_leads(self, method: str) -> Leads:
        """(stronger, weaker), for the pairs that every difference by this method finds apart, corrected or not."""
        found = [each for each in (*self.differences, *self.against_baseline) if each.method == method]
        clear = [each for each in found if not each.within_noise and not each.contradicts_games]
        doubted = {frozenset((each.a, each.b)) for each in found if each.within_noise or each.contradicts_games}
        pairs = ((each.a, each.b) if each.sharpest.mean > 0 else (each.b, each.a) for each in clear)
        return {pair for pair in pairs if frozenset(pair) not in doubted}

    @property
    def frontier(self) -> list[Row]:
        """The rows that beat every cheaper row beyond noise, by games, cheapest first."""
        rows = {row.label: row for row in self.rows}
        costs = {label: row.cpu_seconds_a_game for label, row in rows.items()}
        return [rows[label] for label in frontier(costs, self.clear_leads("games"))]


def tabulate(
    players: Mapping[str, Player],
    scores: Mapping[str, Scores],
    gains: Doubles | None,
    game: Game,
    networks: Mapping[str, NetworkId | None] | None = None,
    sample: SampledGames | None = None,
    baseline: str | None = None,
    is_corrected: bool = False,
) -> CompareResult:
    """The rows' results and their differences, with Bonferroni's correction for each method if it `is_corrected`.

    `gains` is [pairs, rows], from the decision sampler.
    """
    limits, labels = (-2 * game.max_points, 2 * game.max_points), list(players)
    results = {row: summarise(scores[row], game) for row in players}

    def differences(a: str, b: str, level: float) -> Iterator[Difference]:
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

    others = [] if baseline is None else [label for label in labels if label != baseline]
    level = 1 - (1 - LEVEL) / len(others) if is_corrected and others else LEVEL
    return CompareResult(
        [Row(row, players[row], results[row], (networks or {}).get(row)) for row in players],
        [each for b, a in combinations(labels, 2) for each in differences(a, b, LEVEL)],
        [each for a in others for each in differences(a, str(baseline), level)],
    )
