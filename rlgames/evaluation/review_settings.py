"""The settings of `review`."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

from rlgames.evaluation.settings import Judge, JudgingSettings
from rlgames.players import Lookahead, Player
from rlgames.players.catalogue import NetworkBased
from rlgames.settings import Between, SettingError, setting

if TYPE_CHECKING:
    from rlgames.games.contract import Game


@dataclass(frozen=True, kw_only=True)
class ReviewSettings(JudgingSettings):
    files: tuple[str, ...] = setting((), "match files, as .mat or .txt; words without key= go here")
    player: Player = setting(Lookahead(prune=True), "the judge: lookahead, network or rollout. player.KEY sets it up")
    jacoby: bool | None = setting(None, "whether money sessions had the Jacoby rule; null is what each file says")
    max_megabytes: Annotated[float, Between(0.001, 1000)] = setting(1.0, "a larger file is refused")

    def check(self) -> None:
        if not self.files:
            raise SettingError("files", "name at least one match file")
        if not isinstance(self.player, NetworkBased):
            raise SettingError(
                "player", f"{self.player.name} gives moves no values. Choose lookahead, network or rollout."
            )

    def participants(self, game: "Game") -> list[Player]:
        return [self.player, Judge(self.player.checkpoints[0])]
