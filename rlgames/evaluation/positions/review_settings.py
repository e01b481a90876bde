"""The settings of `review`."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

from rlgames.evaluation.settings import Judge, JudgingSettings
from rlgames.players import Lookahead, Player
from rlgames.players.catalogue import NetworkBased
from rlgames.settings import Between, SettingError, flatten, setting

if TYPE_CHECKING:
    from rlgames.games.contract import Game

_FREE_KEYS = ("threads", "out", "device", "evaluator", "trust", "max_megabytes")


@dataclass(frozen=True, kw_only=True)
class ReviewSettings(JudgingSettings):
    files: tuple[str, ...] = setting((), "match files (.mat, .txt, .sgf, .xg) and folders; words without key= go here")
    player: Player = setting(Lookahead(prune=True), "the judge: lookahead, network or rollout. player.KEY sets it up")
    jacoby: bool | None = setting(None, "whether money play had the Jacoby rule; null is what each file says or shows")
    max_megabytes: Annotated[float, Between(0.001, 1000)] | None = setting(
        None, "a larger file is refused; null is 1 for .mat and .txt, 20 for .sgf, and 100 for .xg once unpacked"
    )

    def check(self) -> None:
        if not self.files:
            raise SettingError("files", "name at least one match file or folder")
        if not isinstance(self.player, NetworkBased):
            raise SettingError(
                "player", f"{self.player.name} gives moves no values. Choose lookahead, network or rollout."
            )

    def fixed(self) -> dict[str, Any]:
        """What a resumed review must keep, by dotted key."""
        return {key: value for key, value in flatten(self.to_dict()).items() if key not in _FREE_KEYS}

    def participants(self, game: "Game") -> list[Player]:
        return [self.player, Judge(self.player.checkpoints[0])]
