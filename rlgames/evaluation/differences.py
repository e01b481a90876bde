"""The rows of a comparison, and the differences between them."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from itertools import combinations
from typing import Any, Literal

from rlgames.arrays import Doubles
from rlgames.evaluation.match import Scores
from rlgames.evaluation.participants import NetworkId, Participant
from rlgames.evaluation.summary import ADJUSTED_SPREAD, MatchResult, adjusted_points, raw_spread, summarise
from rlgames.games.contract import Game
from rlgames.players import Network, Player
from rlgames.stats import Estimate, mean_estimate

_DECISION_SPREAD = 0.1  # about what one clear mistake costs
_COSTS = ("cpu_seconds", "decisions", "leaves", "simulations", "simulations_cut_off")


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

    def to_dict(self) -> dict[str, Any]:
        """Its costs are the player's own."""
        figures = asdict(self.result)
        figures["opponent_cpu_seconds"] = self.result.cpu_seconds.opponent
        figures["opponent_simulations_cut_off"] = self.result.simulations_cut_off.opponent
        figures |= {name: figures[name]["player"] for name in _COSTS}
        identity = {"label": self.label, "plies": self.plies, "candidates": self.candidates}
        names = {"player_label": self.player.label, "network": self.network and asdict(self.network)}
        return {**identity, "player": self.player.to_dict(), **figures, **names}


@dataclass(frozen=True)
class Sample:
    """The games that differences by decisions come from."""

    games: int
    trials: int  # of each disputed move
    player: Participant  # who stood in for the rows
    opponent: Participant
    cut_off: int = 0  # games that reached the turn limit
    trials_cut_off: int = 0


@dataclass(frozen=True)
class Difference:
    """The points per game of row `a` minus those of row `b`."""

    a: str
    b: str
    method: Literal["games", "decisions"]
    games: int
    ppg: Estimate
    adjusted: Estimate | None = None  # for luck
    contradicts_games: bool = False  # by decisions: its interval lies clear of the one by games
    sample: Sample | None = None  # by decisions

    @property
    def within_noise(self) -> bool:
        sharpest = self.adjusted or self.ppg
        return sharpest.low <= 0 <= sharpest.high

    def to_dict(self) -> dict[str, Any]:
        adjusted = self.adjusted and {"ppg": asdict(self.adjusted)}
        return {**asdict(self), "adjusted": adjusted, "within_noise": self.within_noise}


@dataclass(frozen=True)
class CompareResult:
    rows: list[Row]
    differences: list[Difference]


def tabulate(
    players: Mapping[str, Player],
    scores: Mapping[str, Scores],
    gains: Doubles | None,
    game: Game,
    networks: Mapping[str, NetworkId | None] | None = None,
    sample: Sample | None = None,
) -> CompareResult:
    """`gains` is [pairs, rows], from the decision sampler. Each row is compared with those above it."""
    limits = (-2 * game.max_points, 2 * game.max_points)
    differences = []
    for (lower, b), (upper, a) in combinations(enumerate(players), 2):
        first, second = scores[a], scores[b]
        raw = mean_estimate((first.points - second.points).mean(axis=1), *limits, raw_spread(game.max_points))
        adjusted = None
        if first.luck is not None:
            lead = adjusted_points(first, game) - adjusted_points(second, game)
            adjusted = mean_estimate(lead, *limits, ADJUSTED_SPREAD)
        differences.append(Difference(a, b, "games", first.points.size, raw, adjusted))
        if gains is not None:
            sampled = mean_estimate(gains[:, upper] - gains[:, lower], *limits, _DECISION_SPREAD)
            apart = max(sampled.low, (adjusted or raw).low) > min(sampled.high, (adjusted or raw).high)
            differences.append(Difference(a, b, "decisions", 2 * len(gains), sampled, None, apart, sample))
    rows = [Row(row, players[row], summarise(scores[row], game), (networks or {}).get(row)) for row in players]
    return CompareResult(rows, differences)
