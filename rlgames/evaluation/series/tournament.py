"""All pairings of some players, on the same dice."""

import re
from dataclasses import asdict, dataclass, replace
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np

from rlgames.arrays import Ints
from rlgames.evaluation.matches.participants import NetworkId, Participant
from rlgames.evaluation.matches.play import Scores
from rlgames.evaluation.matches.results import MatchResult, summarise
from rlgames.evaluation.series.ratings import elo_ratings
from rlgames.evaluation.series.resumable import Series
from rlgames.evaluation.series.settings import TournamentSettings, is_name
from rlgames.models.checkpoint import checkpoints_of
from rlgames.paths import user_path
from rlgames.players import Network, Player
from rlgames.players.loaded import LoadedPlayers
from rlgames.stats import Estimate


@dataclass(frozen=True)
class Rating:
    label: str
    elo: Estimate
    score: float  # its share of all its games or matches, with a draw as half
    player: Player
    network: NetworkId | None

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"player": self.player.to_dict()}


@dataclass(frozen=True)
class Pairing:
    a: str
    b: str
    result: MatchResult  # for a

    def to_dict(self) -> dict[str, Any]:
        return {"a": self.a, "b": self.b, **asdict(self.result)}


@dataclass(frozen=True)
class TournamentResult:
    ratings: list[Rating]  # best first
    pairs: list[Pairing]


def with_checkpoints_listed(settings: TournamentSettings) -> TournamentSettings:
    """The settings with `all_checkpoints` written out as labelled players, so that a run cannot add to the field."""
    if not settings.all_checkpoints:
        return settings
    labelled: dict[str, Player] = {}
    for label, player in settings.entrants().items():
        is_word = label in settings.players and not is_name(label)
        files = checkpoints_of(user_path(label)) if is_word else []
        for file in files:
            games = re.sub(r"^games-0*(?=\d)", "", file.stem)
            labelled[f"{label}@{games}"] = Network(str(file), settings.prune)
        if not files:
            labelled[label] = player
    return replace(settings, players=(), labelled=labelled, all_checkpoints=False)


class Tournament(Series):
    def __init__(self, settings: TournamentSettings, loaded: LoadedPlayers, folder: Path) -> None:
        self._entrants, self._anchor = settings.entrants(), settings.anchor
        players = list(self._entrants.values())
        self._rows = {(a, b): f"{a + 1} against {b + 1}" for a, b in combinations(range(len(players)), 2)}
        pairings = {row: (players[a], players[b]) for (a, b), row in self._rows.items()}
        super().__init__(settings, loaded, folder, pairings)

    def result(self) -> TournamentResult:
        labels, played = list(self._entrants), {seats: self.scores(row) for seats, row in self._rows.items()}
        scores = {seats: (1 + _winners(each)).sum(axis=1) / 2 for seats, each in played.items()}
        anchor = None if self._anchor is None else labels.index(self._anchor)
        elos = elo_ratings(scores, anchor, [each.evidence for each in played.values()])
        shares = np.zeros(len(labels))
        for (a, b), score in scores.items():
            shares[[a, b]] += np.array([score.mean(), 2 - score.mean()]) / (2 * len(labels) - 2)
        ratings = [
            Rating(label, elo, share, player, Participant.of(player, self._loaded).network)
            for (label, player), elo, share in zip(self._entrants.items(), elos, shares.tolist(), strict=True)
        ]
        pairs = [Pairing(labels[a], labels[b], summarise(each, self._loaded.game)) for (a, b), each in played.items()]
        return TournamentResult(sorted(ratings, key=lambda rating: -rating.elo.mean), pairs)


def _winners(scores: Scores) -> Ints:
    return scores.cube.match_results if scores.cube and scores.cube.is_match_play else np.sign(scores.points)
