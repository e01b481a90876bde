"""The settings of the commands that judge players."""

import re
import secrets
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self, TypeAlias

from rlgames.games import DEFAULT_GAME
from rlgames.players import Lookahead, Network, Player, Pubeval
from rlgames.players.catalogue import Candidates, NetworkBased, Plies
from rlgames.players.player import PLAYERS
from rlgames.settings import Between, GameSettings, Seed, SettingError, flatten, game_defaults, setting

if TYPE_CHECKING:
    from rlgames.games.contract import Game

MatchGames: TypeAlias = Annotated[int, Between(2, 10**8)]
MAX_EXPORTED = 100_000
_SAMPLED_SHARE = 4  # by default, decisions come from one game for every four that a row plays
_PLAYER = "player.KEY sets it up"
_FREE_KEYS = ("threads", "out", "device", "evaluator", "trust", "cluster")


def require_pairs(games: int, key: str = "games") -> None:
    if games % 2:
        raise SettingError(key, f"must be even, since games are played in pairs, not {games}")


@dataclass(frozen=True, kw_only=True)
class JudgingSettings(GameSettings, ABC):
    @abstractmethod
    def participants(self, game: "Game") -> list[Player]:
        """Everyone who takes part."""


@dataclass(frozen=True, kw_only=True)
class MatchSettings(JudgingSettings):
    opponent: Player = setting(Pubeval(), "random in other games. opponent.KEY sets it up")
    games: MatchGames = setting(10_000, "an even number")
    luck: bool = setting(False, "also give luck-adjusted figures")
    judge: str = setting(NetworkBased.checkpoint, "the checkpoint that judges luck")
    random_turns: Annotated[int, Between(0, 1000)] = setting(0, "random moves that open each pair, to vary its games")
    cluster: str | None = setting(None, "the address of a Dask scheduler, to play on its workers")

    @classmethod
    def defaults(cls, given: Mapping[str, Any]) -> dict[str, Any]:
        opponent = game_defaults(str(given.get("game", DEFAULT_GAME)), "match").get("opponent", cls.opponent)
        return super().defaults(given) | {"opponent": Player.from_value(opponent).to_dict()}

    def check(self) -> None:
        require_pairs(self.games)
        if "opponent" not in self.given:
            vars(self)["opponent"] = Player.from_value(self.defaults({"game": self.game})["opponent"])

    @property
    def luck_judge(self) -> str | None:
        return self.judge if self.luck else None

    def fixed(self) -> dict[str, Any]:
        """What a resumed run must keep, by dotted key. Its device and evaluator count once `auto` is resolved."""
        kept = {key: value for key, value in flatten(self.to_dict()).items() if key not in _FREE_KEYS}
        return kept | {"random_turns": self.random_turns or None}  # the first release's journals have no such key

    def participants(self, game: "Game") -> list[Player]:
        if self.luck and not game.has_dice:
            raise SettingError("luck", f"{game.name} has no dice to adjust for")
        if self.luck:
            game.probabilities_on(1, "luck=true")
        return [self.opponent, *[Judge(self.judge)] * (self.luck or self.judge != MatchSettings.judge)]


@dataclass(frozen=True)
class Judge(Network):
    """The network that judges luck."""

    @property
    def needs_values(self) -> bool:
        return True


@dataclass(frozen=True, kw_only=True)
class EvaluateSettings(MatchSettings):
    player: Player = setting(Network(), _PLAYER)
    export: str | None = setting(None, "FILE.mat, to write the games in the Jellyfish match format")

    def check(self) -> None:
        super().check()
        if self.export is not None:
            if not self.export.lower().endswith(".mat"):
                raise SettingError("export", "writes only backgammon games, to a file whose name ends in .mat")
            if self.games > MAX_EXPORTED:
                raise SettingError("export", f"writes at most {MAX_EXPORTED:,} games, and games is {self.games:,}")

    def fixed(self) -> dict[str, Any]:
        """The exported file may get another name, but moves are saved from the first game or not at all."""
        return super().fixed() | {"export": "off" if self.export is None else "on"}

    def participants(self, game: "Game") -> list[Player]:
        return [self.player, *super().participants(game)]


@dataclass(frozen=True, kw_only=True)
class CompareSettings(MatchSettings):
    games: MatchGames = setting(1_000, "for each row; an even number")
    checkpoint: str = setting(NetworkBased.checkpoint, "for the grid, and for labelled players that name none")
    plies: tuple[Plies, ...] = setting((0, 2), "the grid: a row for 0 plies, and for each other depth and `candidates`")
    candidates: tuple[Candidates, ...] = setting((3, 5, 7))
    players: dict[str, Player] | None = setting(None, "in place of the grid: {LABEL: {name: PLAYER, KEY: VALUE}, ...}")
    decision_games: Annotated[int, Between(0, 10**7)] | None = setting(
        None, "games to take decisions from; null is a quarter of games if all rows use a network"
    )
    decision_trials: Annotated[int, Between(1, 10**6)] = setting(300, "games played on from each disputed move")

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

    def stand_ins(self, game: "Game") -> tuple[Player, Player] | None:
        """Who plays for the rows and for the opponent when decisions are sampled, if they are."""
        if self.decision_games and not game.has_dice:
            raise SettingError("decision_games", f"differences by decisions need dice, and {game.name} has none")
        if not game.has_dice or len(self.rows()) < 2 or not self.sampled_games:
            return None
        shared = {player.stand_in for player in self.rows().values() if isinstance(player.stand_in, Network)}
        network = shared.pop() if len(shared) == 1 else Network(self.checkpoint)
        return network, self.opponent.stand_in or network

    def participants(self, game: "Game") -> list[Player]:
        return [*self.rows().values(), *super().participants(game), *(self.stand_ins(game) or ())]


def _with_checkpoint(player: Any, checkpoint: Any) -> Any:
    if isinstance(player, Mapping) and issubclass(PLAYERS.get(str(player.get("name")), Player), NetworkBased):
        return {**player, "checkpoint": player.get("checkpoint", checkpoint)}
    return player


@dataclass(frozen=True, kw_only=True)
class SoloSettings(JudgingSettings):
    player: Player = setting(Network(), _PLAYER)

    def participants(self, game: "Game") -> list[Player]:
        return [self.player]


@dataclass(frozen=True, kw_only=True)
class GradeSettings(SoloSettings):
    positions: str = field(metadata={"meaning": "a JSON Lines file of positions with the value of each move"})


@dataclass(frozen=True, kw_only=True)
class AnalyzeSettings(SoloSettings):
    position: str | None = setting(None, "a Position ID or XGID, or the moves played (4453); null is the start")
    dice: tuple[int, ...] | None = setting(None, "31, 3-1 or [3,1]; null takes them from the position")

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
    seed: Seed = field(default_factory=any_seed, metadata={"meaning": "new dice unless you give one", "shown": "any"})
    opponent: Player | None = setting(None, "null is network in backgammon, and otherwise mcts")
    first: Literal["auto", "you", "opponent"] = setting("auto", "auto is by lot in a game with dice, and otherwise you")
    position: str | None = setting(None, "to start from: a Position ID or XGID, or the moves played (4453)")

    @classmethod
    def defaults(cls, given: Mapping[str, Any]) -> dict[str, Any]:
        return super().defaults(given) | {"opponent": _usual_opponent(str(given.get("game", DEFAULT_GAME))).to_dict()}

    def participants(self, game: "Game") -> list[Player]:
        """The opponent, and who gives hints."""
        usual = _usual_opponent(self.game)
        opponent = self.opponent or usual
        return [opponent, opponent if game.has_dice and isinstance(opponent, NetworkBased) else usual]


def _usual_opponent(game: str) -> Player:
    return Player.from_value(game_defaults(game, "play").get("opponent", Network()))
