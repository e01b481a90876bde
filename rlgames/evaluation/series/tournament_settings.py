"""The settings of `tournament`, and the players that its words stand for."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

from rlgames.errors import suggest
from rlgames.evaluation.settings import MatchGames, SeriesSettings
from rlgames.own_code import is_own, trusted_name
from rlgames.paths import user_path
from rlgames.players import Network, Player
from rlgames.players.player import PLAYERS
from rlgames.settings import SettingError, setting

if TYPE_CHECKING:
    from rlgames.games.contract import Game

_MOST_PLAYERS = 100


@dataclass(frozen=True, kw_only=True)
class TournamentSettings(SeriesSettings):
    games: MatchGames = setting(1_000, "for each pairing; an even number")
    players: tuple[str, ...] = setting((), "checkpoints and names of players; words without key= go here")
    labelled: dict[str, Player] = setting({}, "further players, with settings: {LABEL: {name: NAME, KEY: VALUE}, ...}")
    all_checkpoints: bool = setting(False, "a run's folder stands for all its checkpoints, and not for its newest")
    anchor: str | None = setting(None, "the player whose rating is 0; null makes the mean 0")

    def check(self) -> None:
        super().check()
        labels = [*self.players, *self.labelled]
        if not labels or len(labels) > _MOST_PLAYERS:
            raise SettingError("players", f"name from 2 to {_MOST_PLAYERS} checkpoints or players, not {len(labels)}")
        if twice := [label for label in labels if labels.count(label) > 1]:
            raise SettingError("players", f"{twice[0]} is named twice")
        if self.anchor not in (None, *labels) and not self.all_checkpoints:
            raise SettingError("anchor", f"{self.anchor} is not among the players. {suggest(str(self.anchor), labels)}")

    def entrants(self) -> dict[str, Player]:
        """By label."""
        return {
            word: Player.from_value(word) if is_name(word) else Network(word) for word in self.players
        } | self.labelled

    def participants(self, game: "Game") -> list[Player]:
        if len(self.entrants()) < 2:
            advice = "" if self.all_checkpoints else " With all_checkpoints=true, one run's folder will do."
            raise SettingError("players", f"a tournament needs at least two.{advice}")
        return [*self.entrants().values(), *super().participants(game)]

    def code_names(self) -> list[tuple[str, str]]:
        return [*super().code_names(), *(("players", word) for word in self.players if is_name(word))]

    def with_trusted_code(self, trusted: Collection[str]) -> Self:
        words = tuple(trusted_name(word, trusted) if is_name(word) else word for word in self.players)
        return replace(super().with_trusted_code(trusted), players=words)


def is_name(word: str) -> bool:
    """Whether it names a player, and not a checkpoint. A checkpoint's own name, such as a.safetensors, has no colon.

    A word that is also a path is never code, since a shell may have put it there from a folder's name.
    """
    return word in PLAYERS or (is_own(word) and ":" in word and not user_path(word).exists())
