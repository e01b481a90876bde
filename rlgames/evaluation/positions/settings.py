"""The settings of the commands that judge single decisions."""

import re
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

from rlgames.evaluation.settings import (
    SET_UP_PLAYER,
    Judge,
    JudgingSettings,
    read_position,
)
from rlgames.evaluation.shipped import BENCHMARK
from rlgames.players import Lookahead, Network, Player, Rollout
from rlgames.players.catalogue import NetworkBased
from rlgames.settings import Between, ReadBy, Role, SettingError, setting

if TYPE_CHECKING:
    from rlgames.games.contract import Game


def _read_dice(dice: Any) -> tuple[int, ...]:
    if not (found := re.fullmatch(r"[(\[ ]*([1-6])[-, ]*([1-6])[)\] ]*", str(dice))):
        raise SettingError("", f"must be two numbers from 1 to 6, as in 31, 3-1 or [3,1], not {dice!r}")
    return tuple(map(int, found.groups()))


@dataclass(frozen=True, kw_only=True)
class SoloSettings(JudgingSettings):
    player: Player = setting(Network(), SET_UP_PLAYER)

    def participants(self, game: "Game") -> list[Player]:
        return [self.player]


@dataclass(frozen=True, kw_only=True)
class GradeSettings(SoloSettings):
    """The keys of `grade`."""

    positions: str = setting(
        BENCHMARK, "a JSON Lines file of positions with the value of each move, or of each cube action", Role.PATH
    )


@dataclass(frozen=True, kw_only=True)
class AnalyzeSettings(SoloSettings):
    """The keys of `analyze`."""

    position: Annotated[str, ReadBy(read_position)] | None = setting(
        None, "a Position ID or XGID, or the moves played (4453); null is the start", Role.TEXT
    )
    dice: Annotated[tuple[int, ...], ReadBy(_read_dice)] | None = setting(
        None, "31, 3-1 or [3,1]; null takes them from the position, or with none there values it"
    )
    cube: bool | None = setting(
        None, "rank the moves by the cube and score in the position's ID; null, if it has a match or a turned cube"
    )


@dataclass(frozen=True, kw_only=True)
class ReviewSettings(JudgingSettings):
    """The keys of `review`."""

    files: tuple[str, ...] = setting((), "match files (.mat, .txt, .sgf, .xg) and folders; words without key= go here")
    player: Player = setting(Lookahead(), "the judge: lookahead, network or rollout. player.KEY sets it up")
    jacoby: bool | None = setting(None, "whether money play had the Jacoby rule; null is what each file says or shows")
    max_megabytes: Annotated[float, Between(0.001, 1000)] | None = setting(
        None,
        "a larger file is refused; null is 1 for .mat and .txt, 20 for .sgf, and 100 for .xg once unpacked",
        Role.FREE,
    )

    def check(self) -> None:
        if not self.files:
            raise SettingError("files", "name at least one match file or folder")
        if not isinstance(self.player, NetworkBased):
            raise SettingError(
                "player", f"{self.player.name} gives moves no values. Choose lookahead, network or rollout."
            )
        if isinstance(self.player, Rollout) and not self.player.uses_network:
            raise SettingError("player", f"{self.player.label} has no network, and a judge must value every move")

    def participants(self, game: "Game") -> list[Player]:
        return [self.player, Judge(self.player.checkpoints[0])]
