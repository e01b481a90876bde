"""The settings of `label`."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, get_args

from rlgames.evaluation.resolve import as_judge
from rlgames.evaluation.settings import Judge, JudgingSettings
from rlgames.players import Network, Perfect, Player, Rollout
from rlgames.players.catalogue import NetworkBased
from rlgames.players.searching import Candidates
from rlgames.settings import Between, Keys, Role, SettingError, setting

if TYPE_CHECKING:
    from rlgames.games.contract import Game

_DECISIONS = 100
_ALL_MOVES = get_args(Candidates)[1].high


@dataclass(frozen=True, kw_only=True)
class LabelSettings(JudgingSettings):
    """The keys of `label`."""

    player: Player = setting(Rollout(), "the judge: rollout, lookahead, network or perfect. player.KEY sets it up")
    positions: str | None = setting(None, "a file with a position, or a row for `grade`, on each line", Role.PATH)
    decisions: Annotated[int, Between(1, 10**6)] | None = setting(
        None, f"in place of a file: how many decisions to draw from games; null is {_DECISIONS}"
    )
    drawn_from: Player | None = setting(None, "who plays those games; null is the judge with no search")
    against: Player | None = setting(None, "that player's opponent; null is itself")
    cluster: str | None = setting(
        None, "the address of a Dask scheduler, to label on its workers", Role.MACHINE | Role.TEXT
    )

    @classmethod
    def resolved(cls, given: Keys) -> Keys:
        usual = None if given.get("positions") else _DECISIONS
        judge = as_judge(given.get("player", cls.player))
        return super().resolved(given) | {"decisions": given.get("decisions") or usual, "player": judge}

    def check(self) -> None:
        for key in ("decisions", "drawn_from", "against") if self.positions else ():
            if getattr(self, key) is not None:
                raise SettingError(key, "is for decisions that are drawn from games, and positions names a file")
        if self.match_equities != LabelSettings.match_equities:
            raise SettingError("match_equities", "label values cubeless play, and has no use for it")
        judge = self.player
        if not isinstance(judge, NetworkBased | Perfect):
            raise SettingError("player", f"{judge.name} gives moves no values. Choose rollout, lookahead or network.")
        if isinstance(judge, Rollout) and not judge.uses_network and judge.candidates < _ALL_MOVES:
            raise SettingError(
                "player.candidates", f"without a network, only candidates get values. Give {_ALL_MOVES}, for all moves."
            )

    @property
    def drawing(self) -> tuple[Player, Player]:
        """Who plays the games that decisions are drawn from."""
        player = self.drawn_from or self.player.stand_in
        assert player is not None
        return player, self.against or player

    def participants(self, game: "Game") -> list[Player]:
        if self.decisions and not game.has_dice:
            raise SettingError("decisions", f"{game.name} has no dice to vary its games. Give a file as positions.")
        valuing = [Judge(self.player.checkpoint)] if isinstance(self.player, Network) else []
        return [self.player, *valuing, *(self.drawing if self.decisions else ())]
