"""The settings of the commands that judge players."""

from dataclasses import dataclass, field
from typing import Annotated, TypeAlias

from rlgames.players import Network, Player, Pubeval
from rlgames.settings import Between, RunSettings, SettingError

MatchGames: TypeAlias = Annotated[int, Between(2, 10**8)]


def require_pairs(games: int, key: str = "games") -> None:
    if games % 2:
        raise SettingError(key, f"must be even, since games are played in pairs, not {games}")


@dataclass(frozen=True, kw_only=True)
class EvaluateSettings(RunSettings):
    game: str = "backgammon"
    player: Player = field(default_factory=Network)
    opponent: Player = field(default_factory=Pubeval)
    games: MatchGames = 10_000

    def check(self) -> None:
        require_pairs(self.games)
