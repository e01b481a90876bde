"""The settings of the commands that judge players. Their files under configs/ explain each."""

import re
import secrets
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, Self, TypeAlias

from rlgames.players import Lookahead, Mcts, Network, Player, Pubeval
from rlgames.players.catalogue import BACKGAMMON, Candidates, NetworkBased, Plies
from rlgames.players.player import PLAYERS
from rlgames.settings import Between, RunSettings, Seed, SettingError, flatten

MatchGames: TypeAlias = Annotated[int, Between(2, 10**8)]
MAX_EXPORTED = 100_000
_SAMPLED_SHARE = 4  # by default, decisions come from one game for every four that a row plays
_FREE_KEYS = ("threads", "out", "device", "evaluator", "trust", "cluster")


def require_pairs(games: int, key: str = "games") -> None:
    if games % 2:
        raise SettingError(key, f"must be even, since games are played in pairs, not {games}")


@dataclass(frozen=True, kw_only=True)
class JudgingSettings(RunSettings, ABC):
    game: str = "backgammon"

    @abstractmethod
    def participants(self) -> list[Player]:
        """Everyone who takes part."""


@dataclass(frozen=True, kw_only=True)
class MatchSettings(JudgingSettings):
    opponent: Player = field(default_factory=Pubeval)
    games: MatchGames = 10_000
    luck: bool = False
    judge: str = "best"
    cluster: str | None = None

    def check(self) -> None:
        require_pairs(self.games)
        if self.luck and self.game not in BACKGAMMON:
            raise SettingError("luck", f"only backgammon has dice to adjust for, and game is {self.game}")

    @property
    def luck_judge(self) -> str | None:
        return self.judge if self.luck else None

    def fixed(self) -> dict[str, Any]:
        """What a resumed run must keep, by dotted key. Its device and evaluator count once `auto` is resolved."""
        return {key: value for key, value in flatten(self.to_dict()).items() if key not in _FREE_KEYS}

    def participants(self) -> list[Player]:
        return [self.opponent, *[Network(self.judge)] * (self.luck or self.judge != MatchSettings.judge)]


@dataclass(frozen=True, kw_only=True)
class EvaluateSettings(MatchSettings):
    player: Player = field(default_factory=Network)
    export: str | None = None

    def check(self) -> None:
        super().check()
        if self.export is not None:
            if self.game not in BACKGAMMON or not self.export.lower().endswith(".mat"):
                raise SettingError("export", "writes only backgammon games, to a file whose name ends in .mat")
            if self.games > MAX_EXPORTED:
                raise SettingError("export", f"writes at most {MAX_EXPORTED:,} games, and games is {self.games:,}")

    def fixed(self) -> dict[str, Any]:
        """The exported file may get another name, but moves are saved from the first game or not at all."""
        return super().fixed() | {"export": "off" if self.export is None else "on"}

    def participants(self) -> list[Player]:
        return [self.player, *super().participants()]


@dataclass(frozen=True, kw_only=True)
class CompareSettings(MatchSettings):
    games: MatchGames = 1_000
    checkpoint: str = "best"
    plies: tuple[Plies, ...] = (0, 2)
    candidates: tuple[Candidates, ...] = (3, 5, 7)
    players: dict[str, Player] | None = None
    decision_games: Annotated[int, Between(0, 10**7)] | None = None
    decision_trials: Annotated[int, Between(1, 10**6)] = 300

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> Self:
        """Labelled players that need a network and name none take `checkpoint`."""
        if isinstance(players := values.get("players"), Mapping) and "checkpoint" in values:
            filled = {label: _with_checkpoint(player, values["checkpoint"]) for label, player in players.items()}
            values = {**values, "players": filled}
        return super().from_dict(values)

    def check(self) -> None:
        super().check()
        require_pairs(self.decision_games or 0, "decision_games")
        if self.players is not None and (self.plies, self.candidates) != (type(self).plies, type(self).candidates):
            raise SettingError("players", "give either labelled players or a grid of plies and candidates, not both")
        if not self.candidates and any(self.plies):
            raise SettingError("candidates", "needs at least one number")
        if not self.rows():
            raise SettingError("plies" if self.players is None else "players", "there is nothing to compare")
        if self.decision_games and self.game not in BACKGAMMON:
            raise SettingError("decision_games", "differences by decisions are only for backgammon")

    def rows(self) -> dict[str, Player]:
        """The players by label. A grid has one row for 0 plies, where candidates make no difference."""
        if self.players is not None:
            return self.players
        rows: dict[str, Player] = {}
        for plies in self.plies:
            if plies == 0:
                rows["0-ply"] = Network(self.checkpoint)
            else:
                rows |= {f"{plies}-ply top {top}": Lookahead(self.checkpoint, plies, top) for top in self.candidates}
        return rows

    @property
    def sampled_games(self) -> int:
        """By default none, unless every row plays by a network: between unlike players the estimate is far out."""
        if self.decision_games is not None:
            return self.decision_games
        are_alike = all(isinstance(player, NetworkBased) for player in self.rows().values())
        return 2 * max(self.games // (2 * _SAMPLED_SHARE), 2) if are_alike else 0

    def stand_ins(self) -> tuple[Player, Player] | None:
        """Who plays for the rows and for the opponent when decisions are sampled, if they are."""
        if self.game not in BACKGAMMON or len(self.rows()) < 2 or not self.sampled_games:
            return None
        shared = {player.stand_in for player in self.rows().values() if isinstance(player.stand_in, Network)}
        network = shared.pop() if len(shared) == 1 else Network(self.checkpoint)
        return network, self.opponent.stand_in or network

    def participants(self) -> list[Player]:
        return [*self.rows().values(), *super().participants(), *(self.stand_ins() or ())]


def _with_checkpoint(player: Any, checkpoint: Any) -> Any:
    if isinstance(player, Mapping) and issubclass(PLAYERS.get(str(player.get("name")), Player), NetworkBased):
        return {**player, "checkpoint": player.get("checkpoint", checkpoint)}
    return player


@dataclass(frozen=True, kw_only=True)
class SoloSettings(JudgingSettings):
    player: Player = field(default_factory=Network)

    def participants(self) -> list[Player]:
        return [self.player]


@dataclass(frozen=True, kw_only=True)
class GradeSettings(SoloSettings):
    positions: str


@dataclass(frozen=True, kw_only=True)
class AnalyzeSettings(SoloSettings):
    position: str | None = None
    dice: tuple[int, ...] | None = None

    def __post_init__(self) -> None:
        dice: object = self.dice
        if dice is not None:
            if not (found := re.fullmatch(r"[(\[ ]*([1-6])[-, ]*([1-6])[)\] ]*", str(dice))):
                raise SettingError("dice", f"must be two numbers from 1 to 6, as in 31, 3-1 or [3,1], not {dice!r}")
            object.__setattr__(self, "dice", tuple(map(int, found.groups())))
        if self.position == "":
            object.__setattr__(self, "position", None)
        super().__post_init__()


def any_seed() -> int:
    return secrets.randbelow(10**6)


@dataclass(frozen=True, kw_only=True)
class PlaySettings(JudgingSettings):
    seed: Seed = field(default_factory=any_seed)
    opponent: Player | None = None  # None is the game's `adviser`
    first: Literal["auto", "you", "opponent"] = "auto"
    position: str | None = None

    @property
    def adviser(self) -> Player:
        """Who gives hints."""
        if self.game not in BACKGAMMON:
            return Mcts()
        return self.opponent if isinstance(self.opponent, NetworkBased) else Network()

    def participants(self) -> list[Player]:
        return [self.opponent or self.adviser, self.adviser]
