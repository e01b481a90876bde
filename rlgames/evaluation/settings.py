"""The settings of the commands that judge players."""

import re
import secrets
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self, TypeAlias

from rlgames.games import DEFAULT_GAME
from rlgames.players import Network, Perfect, Player, Pubeval
from rlgames.players.catalogue import NetworkBased
from rlgames.settings import Between, GameSettings, Seed, SettingError, flatten, game_defaults, setting
from rlgames.upgrade import with_match_equities_named

if TYPE_CHECKING:
    from rlgames.games.contract import Game

MatchGames: TypeAlias = Annotated[int, Between(2, 10**8)]
RandomTurns: TypeAlias = Annotated[int, Between(0, 1000)]
MAX_EXPORTED, _MAX_EXPORTED_MATCHES = 100_000, 1000
_LONGEST_MATCH = 25
_PLAYER = "player.KEY sets it up"
_FREE_KEYS = ("threads", "out", "device", "evaluator", "trust", "cluster", "baseline", "correction", "anchor")
_FOR_PLAYED_GAMES = (
    "games",
    "luck",
    "judge",
    "random_turns",
    "cluster",
    "half_width",
    "better_by",
    "export",
    "match_length",
)
_MATCHES = 1000
_OPEN_LIMIT = 10_000_000  # games, where a rule ends the match and no limit is given


def require_pairs(games: int, key: str = "games") -> None:
    if games % 2:
        raise SettingError(key, f"must be even, since games are played in pairs, not {games}")


@dataclass(frozen=True, kw_only=True)
class JudgingSettings(GameSettings, ABC):
    match_equities: str = setting(
        "kazaross_xg2", "the match equity table: kazaross_xg2, computed, or a file in GNU Backgammon's XML format"
    )

    def __post_init__(self) -> None:
        vars(self)["match_equities"] = self.match_equities or JudgingSettings.match_equities
        super().__post_init__()

    @classmethod
    def from_stored(cls, config: Mapping[str, Any]) -> Self:
        return cls.from_dict(with_match_equities_named(config))

    @abstractmethod
    def participants(self, game: "Game") -> list[Player]:
        """Everyone who takes part."""


@dataclass(frozen=True, kw_only=True)
class StakesSettings(JudgingSettings):
    """Those of a command that plays games from their start."""

    cube: bool = setting(False, "play with the doubling cube. jacoby and match_length turn it on")
    jacoby: bool = setting(False, "in money play, gammons count only once the cube has been turned")
    match_length: Annotated[int, Between(1, _LONGEST_MATCH)] | None = setting(
        None, "play matches to so many points, with the Crawford rule; null is money play"
    )

    def check(self) -> None:
        if self.jacoby and self.match_length:
            raise SettingError("jacoby", "is a rule of money play, and match_length asks for matches")
        if (self.jacoby or self.match_length) and not self.cube:
            if "cube" in self.given:
                raise SettingError("cube", f"must be true with {'jacoby' if self.jacoby else 'match_length'}")
            vars(self)["cube"] = True


@dataclass(frozen=True, kw_only=True)
class SeriesSettings(StakesSettings):
    """Those of a command that plays pairs of games."""

    games: MatchGames = setting(10_000, "an even number")
    matches: MatchGames | None = setting(None, "with match_length, in place of games; an even number. null is 1,000")
    luck: bool = setting(False, "also give luck-adjusted figures")
    judge: str = setting(NetworkBased.checkpoint, "the checkpoint that judges luck, or perfect in a solved game")
    random_turns: RandomTurns | None = setting(
        None, "random moves that open each pair; null is a few, if neither dice nor a player would vary the games"
    )
    cluster: str | None = setting(None, "the address of a Dask scheduler, to play on its workers")

    @classmethod
    def from_stored(cls, config: Mapping[str, Any]) -> Self:
        return super().from_stored({"random_turns": 0, **config})

    def check(self) -> None:
        super().check()
        require_pairs(self.games)
        require_pairs(self.matches or 0, "matches")
        if not self.match_length:
            for key in ("matches", "match_equities"):
                if getattr(self, key) != getattr(SeriesSettings, key):
                    raise SettingError(key, "is for match play, which match_length asks for")
        elif self.games != type(self).games or ("games" in self.given and "matches" not in self.given):
            raise SettingError("games", "match play is counted in matches. Give that key in its place.")
        elif self.matches is None:
            vars(self)["matches"] = self._open_limit if self.may_stop_early else _MATCHES

    @property
    def count(self) -> int:
        """Of games, or of matches in match play."""
        return self.matches or self.games

    @property
    def may_stop_early(self) -> bool:
        return False

    @property
    def _open_limit(self) -> int:
        return _OPEN_LIMIT

    @property
    def luck_judge(self) -> str | None:
        return self.judge if self.luck else None

    def fixed(self) -> dict[str, Any]:
        """What a resumed run must keep, by dotted key. Its device and evaluator count once `auto` is resolved."""
        kept = {key: value for key, value in flatten(self.to_dict()).items() if key not in _FREE_KEYS}
        newer = ("random_turns", "cube", "jacoby")  # the first release's journals have no such keys
        table = self.match_equities if self.match_length else None
        return kept | {key: kept[key] or None for key in newer} | {"match_equities": table}

    def participants(self, game: "Game") -> list[Player]:
        if self.luck and not game.has_dice:
            raise SettingError("luck", f"{game.name} has no dice to adjust for")
        if self.luck:
            game.probabilities_on(1, "luck=true")
        return [Judge(self.judge)] * (self.luck or self.judge != SeriesSettings.judge)


@dataclass(frozen=True, kw_only=True)
class MatchSettings(SeriesSettings):
    opponent: Player = setting(Pubeval(), "random in other games. opponent.KEY sets it up")
    half_width: Annotated[float, Between(1e-4, 100)] | None = setting(
        None, "play until the intervals of ppg, or of the match win rate, are ± this. `games` is then only a limit"
    )

    @classmethod
    def defaults(cls, given: Mapping[str, Any]) -> dict[str, Any]:
        opponent = game_defaults(str(given.get("game", DEFAULT_GAME)), "match").get("opponent", cls.opponent)
        return super().defaults(given) | {"opponent": Player.from_value(opponent).to_dict()}

    def check(self) -> None:
        super().check()
        if "opponent" not in self.given:
            vars(self)["opponent"] = Player.from_value(self.defaults({"game": self.game})["opponent"])
        if self.may_stop_early and "games" not in self.given and not self.match_length:
            vars(self)["games"] = self._open_limit

    @property
    def may_stop_early(self) -> bool:
        return self.half_width is not None

    def participants(self, game: "Game") -> list[Player]:
        return [self.opponent, *super().participants(game)]


@dataclass(frozen=True)
class Judge(Network):
    """The network that judges luck."""

    @property
    def needs_values(self) -> bool:
        return True


@dataclass(frozen=True, kw_only=True)
class EvaluateSettings(MatchSettings):
    player: Player = setting(Network(), _PLAYER)
    export: str | None = setting(None, "FILE.mat, to write the games in the Jellyfish match format, a file a match")
    better_by: Annotated[float, Between(1e-4, 100)] | None = setting(
        None, "play until a test tells a lead of this ppg, or match win rate, from none. `games` is then only a limit"
    )
    error_rate: Annotated[float, Between(1e-6, 0.25)] = setting(0.05, "of each of that test's two verdicts")
    exact: bool = setting(False, "in a game that can be solved: compute the result, and play no games")

    def check(self) -> None:
        for key in _FOR_PLAYED_GAMES if self.exact else ():
            if (getattr(self, key) or None) != (getattr(EvaluateSettings, key) or None):
                raise SettingError(key, "is for a match that is played, and exact=true plays no games")
        super().check()
        if self.better_by is not None and self.half_width is not None:
            raise SettingError("better_by", "give one rule for stopping, and not half_width too")
        if self.better_by is None and self.error_rate != EvaluateSettings.error_rate:
            raise SettingError("error_rate", "is for the test that better_by asks for")
        if self.export is not None:
            if not self.export.lower().endswith(".mat"):
                raise SettingError("export", "writes only backgammon games, to a file whose name ends in .mat")
            if self.count > self._open_limit:
                key = "matches" if self.match_length else "games"
                raise SettingError("export", f"writes at most {self._open_limit:,} {key}, and {key} is {self.count:,}")

    @property
    def may_stop_early(self) -> bool:
        return super().may_stop_early or self.better_by is not None

    @property
    def _open_limit(self) -> int:
        if self.export is None:
            return super()._open_limit
        return _MAX_EXPORTED_MATCHES if self.match_length else MAX_EXPORTED

    def fixed(self) -> dict[str, Any]:
        """The exported file may get another name, but moves are saved from the first game or not at all."""
        export = "off" if self.export is None else "on"
        newer = {"error_rate": self.better_by and self.error_rate, "exact": self.exact or None}
        return super().fixed() | {"export": export} | newer

    def participants(self, game: "Game") -> list[Player]:
        if self.exact:
            from rlgames.search.graph import require_solvable

            require_solvable(game, "exact=true")
            for key in ("player", "opponent"):
                if (player := getattr(self, key)).samples:
                    cause = f"exact=true needs one that always moves alike, such as perfect, and {player.name} samples"
                    raise SettingError(key, cause)
        return [self.player, *super().participants(game)]


@dataclass(frozen=True, kw_only=True)
class SoloSettings(JudgingSettings):
    player: Player = setting(Network(), _PLAYER)

    def participants(self, game: "Game") -> list[Player]:
        return [self.player]


@dataclass(frozen=True, kw_only=True)
class GradeSettings(SoloSettings):
    positions: str = field(
        metadata={"meaning": "a JSON Lines file of positions with the value of each move, or of each cube action"}
    )


@dataclass(frozen=True, kw_only=True)
class AnalyzeSettings(SoloSettings):
    position: str | None = setting(None, "a Position ID or XGID, or the moves played (4453); null is the start")
    dice: tuple[int, ...] | None = setting(
        None, "31, 3-1 or [3,1]; null takes them from the position, or with none there values it"
    )
    cube: bool = setting(False, "rank the moves by the cube and score in the position's ID")

    def __post_init__(self) -> None:
        dice: object = self.dice
        if dice is not None:
            if not (found := re.fullmatch(r"[(\[ ]*([1-6])[-, ]*([1-6])[)\] ]*", str(dice))):
                raise SettingError("dice", f"must be two numbers from 1 to 6, as in 31, 3-1 or [3,1], not {dice!r}")
            object.__setattr__(self, "dice", tuple(map(int, found.groups())))
        vars(self)["position"] = None if self.position == "" else _as_text(self.position)
        super().__post_init__()


def _as_text(position: Any) -> Any:
    """A `Position` stands for its ID."""
    return getattr(position, "id", position)


def any_seed() -> int:
    return secrets.randbelow(10**6)


@dataclass(frozen=True, kw_only=True)
class PlaySettings(StakesSettings):
    seed: Seed = field(default_factory=any_seed, metadata={"meaning": "new dice unless you give one", "shown": "any"})
    opponent: Player | None = setting(None, "null is network in backgammon, and otherwise mcts")
    first: Literal["auto", "you", "opponent"] = setting("auto", "auto is by lot in a game with dice, and otherwise you")
    position: str | None = setting(None, "to start from: a Position ID or XGID, or the moves played (4453)")

    def __post_init__(self) -> None:
        vars(self)["position"] = _as_text(self.position)
        super().__post_init__()

    @classmethod
    def defaults(cls, given: Mapping[str, Any]) -> dict[str, Any]:
        return super().defaults(given) | {"opponent": _usual_opponent(str(given.get("game", DEFAULT_GAME))).to_dict()}

    def participants(self, game: "Game") -> list[Player]:
        """The opponent, and who gives hints."""
        usual = _usual_opponent(self.game)
        opponent = self.opponent or usual
        gives_hints = isinstance(opponent, Perfect) or (game.has_dice and isinstance(opponent, NetworkBased))
        return [opponent, opponent if gives_hints else usual]


def _usual_opponent(game: str) -> Player:
    return Player.from_value(game_defaults(game, "play").get("opponent", Network()))
