"""The settings of the commands that judge players. `resolve.py` fills the keys whose defaults depend on others."""

import re
import secrets
from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self, TypeAlias, TypeVar

from rlgames import upgrade
from rlgames.errors import suggest
from rlgames.evaluation.resolve import most_games, resolve
from rlgames.own_code import is_own, trusted_name
from rlgames.paths import user_path
from rlgames.players import Lookahead, Network, Perfect, Player, Pubeval, Rollout
from rlgames.players.catalogue import Candidates, NetworkBased, Plies, Trials, Truncate
from rlgames.players.player import PLAYERS
from rlgames.settings import Between, GameSettings, Keys, ReadBy, Role, Seed, SettingError, convert, flatten, setting

if TYPE_CHECKING:
    from rlgames.games.contract import Game
    from rlgames.games.stakes import Stakes

MatchGames: TypeAlias = Annotated[int, Between(2, 10**8)]
RandomTurns: TypeAlias = Annotated[int, Between(0, 1000)]
Value = TypeVar("Value")

_LONGEST_MATCH = 25
_PLAYER = "player.KEY sets it up"
_TABLE = "kazaross_xg2"
_SAMPLED_SHARE = 4  # by default, decisions come from one game for every four that a row plays
_FEW_ROWS = 4  # up to which every pair of rows is shown
_MOST_ROWS, _MOST_PLAYERS = 200, 100  # of a comparison, and of a tournament


def _read_dice(dice: Any) -> tuple[int, ...]:
    if not (found := re.fullmatch(r"[(\[ ]*([1-6])[-, ]*([1-6])[)\] ]*", str(dice))):
        raise SettingError("", f"must be two numbers from 1 to 6, as in 31, 3-1 or [3,1], not {dice!r}")
    return tuple(map(int, found.groups()))


def _read_position(position: Any) -> Any:
    """A `Position` stands for its ID."""
    return None if position == "" else convert(str, getattr(position, "id", position))


def _read_checkpoints(value: Any) -> Any:
    """A name, or a list of names. A list of one is that one."""
    names = convert(tuple[str, ...], value)
    if not names or len(set(names)) < len(names):
        raise SettingError("", f"needs at least one name, and each only once, not {list(names)}")
    return names[0] if len(names) == 1 else names


def _by_label(players: Any) -> Any:
    """In a list, each player is its own label."""
    if isinstance(players, str) or not isinstance(players, Sequence):
        return players
    labelled = {player.label if isinstance(player, Player) else str(player): player for player in players}
    if len(labelled) < len(players):
        raise SettingError("", "one of the players is listed twice")
    return labelled


def _read_players(players: Any) -> Any:
    return convert(dict[str, Player], _by_label(players))


def require_pairs(games: int, key: str = "games") -> None:
    if games % 2:
        raise SettingError(key, f"must be even, since games are played in pairs, not {games}")


@dataclass(frozen=True, kw_only=True)
class JudgingSettings(GameSettings, ABC):
    match_equities: Annotated[str, ReadBy(lambda name: convert(str, name or _TABLE))] = setting(
        _TABLE, "the match equity table: kazaross_xg2, computed, or a file in GNU Backgammon's XML format", Role.PATH
    )

    @classmethod
    def resolved(cls, given: Keys) -> Keys:
        return resolve(cls.plain(), given)

    @classmethod
    def from_stored(cls, config: Mapping[str, Any]) -> Self:
        return cls.from_dict(upgrade.config(config))

    def fixed(self) -> dict[str, Any]:
        """What a resumed run must keep, by dotted key. Its device and evaluator count once `auto` is resolved."""
        free = Role.FREE | Role.ACCESS | Role.MACHINE
        return {key: value for key, value in flatten(self.to_dict()).items() if not self.role(key) & free}

    @abstractmethod
    def participants(self, game: "Game") -> list[Player]:
        """Everyone who takes part."""


@dataclass(frozen=True, kw_only=True)
class StakesSettings(JudgingSettings):
    """Those of a command that plays games from their start."""

    cube: bool = setting(False, "play with the doubling cube. jacoby and match_length turn it on")
    jacoby: bool = setting(False, "in money play, gammons count only once the cube has been turned")
    match_length: Annotated[int, Between(1, _LONGEST_MATCH)] | None = setting(
        None, "play matches to so many points, with the Crawford rule; null is money play", Role.PLAYED
    )

    def check(self) -> None:
        if self.jacoby and self.match_length:
            raise SettingError("jacoby", "is a rule of money play, and match_length asks for matches")
        if (self.jacoby or self.match_length) and not self.cube:
            raise SettingError("cube", f"must be true with {'jacoby' if self.jacoby else 'match_length'}")

    @property
    def stakes(self) -> "Stakes | None":
        """The stakes at which each game or match starts, or None in cubeless play."""
        from rlgames.games.stakes import Stakes  # which imports numpy

        away = self.match_length or 0
        return Stakes(away=away, opponent_away=away, jacoby=self.jacoby) if self.cube else None


@dataclass(frozen=True, kw_only=True)
class SeriesSettings(StakesSettings):
    """Those of a command that plays pairs of games."""

    games: MatchGames = setting(10_000, "an even number", Role.PLAYED)
    matches: MatchGames | None = setting(None, "with match_length, in place of games; an even number. null is 1,000")
    luck: bool = setting(False, "also give luck-adjusted figures", Role.PLAYED)
    judge: str = setting(
        NetworkBased.checkpoint, "the checkpoint that judges luck, or perfect in a solved game", Role.PATH | Role.PLAYED
    )
    random_turns: RandomTurns | None = setting(
        None,
        "random moves that open each pair; null is a few, if neither dice nor a player would vary the games",
        Role.PLAYED,
    )
    cluster: str | None = setting(
        None, "the address of a Dask scheduler, to play on its workers", Role.MACHINE | Role.TEXT | Role.PLAYED
    )

    def check(self) -> None:
        super().check()
        require_pairs(self.games)
        require_pairs(self.matches or 0, "matches")
        if not self.match_length:
            for key in ("matches", "match_equities"):
                if getattr(self, key) != getattr(SeriesSettings, key):
                    raise SettingError(key, "is for match play, which match_length asks for")
        elif self.games != type(self).games:
            raise SettingError("games", "match play is counted in matches. Give that key in its place.")

    @property
    def count(self) -> int:
        """Of games, or of matches in match play."""
        return self.matches or self.games

    @property
    def may_stop_early(self) -> bool:
        return False

    @property
    def luck_judge(self) -> str | None:
        return self.judge if self.luck else None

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
        None,
        "play until the intervals of ppg, or of the match win rate, are ± this. `games` is then only a limit",
        Role.PLAYED,
    )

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
    export: str | None = setting(
        None, "FILE.mat, to write the games in the Jellyfish match format, a file a match", Role.TEXT | Role.PLAYED
    )
    better_by: Annotated[float, Between(1e-4, 100)] | None = setting(
        None,
        "play until a test tells a lead of this ppg, or match win rate, from none. `games` is then only a limit",
        Role.PLAYED,
    )
    error_rate: Annotated[float, Between(1e-6, 0.25)] = setting(0.05, "of each of that test's two verdicts")
    exact: bool = setting(False, "in a game that can be solved: compute the result, and play no games")

    def check(self) -> None:
        for key, default in self.plain().items() if self.exact else ():
            if Role.PLAYED in self.role(key) and (getattr(self, key) or None) != (default or None):
                raise SettingError(key, "is for a match that is played, and exact=true plays no games")
        super().check()
        if self.better_by is not None and self.half_width is not None:
            raise SettingError("better_by", "give one rule for stopping, and not half_width too")
        if self.better_by is None and self.error_rate != EvaluateSettings.error_rate:
            raise SettingError("error_rate", "is for the test that better_by asks for")
        if self.export is not None:
            if not self.export.lower().endswith(".mat"):
                raise SettingError("export", "writes only backgammon games, to a file whose name ends in .mat")
            if self.count > (most := most_games(self.export, self.match_length)):
                key = "matches" if self.match_length else "games"
                raise SettingError("export", f"writes at most {most:,} {key}, and {key} is {self.count:,}")

    @property
    def may_stop_early(self) -> bool:
        return super().may_stop_early or self.better_by is not None

    def fixed(self) -> dict[str, Any]:
        """The exported file may get another name, but moves are saved from the first game or not at all."""
        return super().fixed() | {"export": "off" if self.export is None else "on"}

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
        metadata={
            "meaning": "a JSON Lines file of positions with the value of each move, or of each cube action",
            "role": Role.PATH,
        }
    )


@dataclass(frozen=True, kw_only=True)
class AnalyzeSettings(SoloSettings):
    position: Annotated[str, ReadBy(_read_position)] | None = setting(
        None, "a Position ID or XGID, or the moves played (4453); null is the start", Role.TEXT
    )
    dice: Annotated[tuple[int, ...], ReadBy(_read_dice)] | None = setting(
        None, "31, 3-1 or [3,1]; null takes them from the position, or with none there values it"
    )
    cube: bool = setting(False, "rank the moves by the cube and score in the position's ID")


@dataclass(frozen=True, kw_only=True)
class PlaySettings(StakesSettings):
    seed: Seed = field(
        default_factory=lambda: secrets.randbelow(10**6),
        metadata={"meaning": "new dice unless you give one", "shown": "any"},
    )
    opponent: Player | None = setting(None, "network in backgammon, and otherwise mcts")
    first: Literal["auto", "you", "opponent"] = setting("auto", "auto is by lot in a game with dice, and otherwise you")
    position: Annotated[str, ReadBy(_read_position)] | None = setting(
        None, "to start from: a Position ID or XGID, or the moves played (4453)", Role.TEXT
    )

    def participants(self, game: "Game") -> list[Player]:
        """The opponent, and who gives hints."""
        usual = Player.from_value(self.defaults({"game": self.game})["opponent"])
        opponent = self.opponent or usual
        gives_hints = isinstance(opponent, Perfect) or (game.has_dice and isinstance(opponent, NetworkBased))
        return [opponent, opponent if gives_hints else usual]


@dataclass(frozen=True, kw_only=True)
class CompareSettings(MatchSettings):
    games: MatchGames = setting(1_000, "for each row; an even number")
    checkpoint: Annotated[str | tuple[str, ...], ReadBy(_read_checkpoints)] = setting(
        NetworkBased.checkpoint,
        "for the grid, which takes a list too, and for labelled players that name none",
        Role.PATH,
    )
    plies: tuple[Plies, ...] = setting((0, 2), "the grid's depths of look-ahead. Beside rollouts, none unless given")
    candidates: tuple[Candidates, ...] = setting((3, 5, 7), "the grid's numbers of moves that are searched")
    truncate: tuple[Truncate | None, ...] | None = setting(None, "the grid's depths of rollout; [null] is to the end")
    trials: tuple[Trials, ...] | None = setting(None, "the grid's trials of each rollout")
    players: Annotated[dict[str, Player], ReadBy(_read_players)] | None = setting(
        None, "in place of the grid: [NAME, ...] or {LABEL: {name: NAME, ...}}"
    )
    decision_games: Annotated[int, Between(0, 10**7)] | None = setting(
        None, "games to take decisions from; null is a quarter of games if all rows use a network, and no cube"
    )
    decision_trials: Annotated[int, Between(1, 10**6)] = setting(300, "games played on from each disputed move")
    baseline: str | None = setting(
        None, "the label or number of the row that the others are set against", Role.TEXT | Role.FREE
    )
    correction: Literal["none", "bonferroni"] = setting(
        "none", "so that all differences from it hold together, at 95%", Role.FREE
    )

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> Self:
        """Labelled players that need a network and name none take `checkpoint`."""
        if isinstance(players := _by_label(values.get("players")), Mapping) and "checkpoint" in values:
            checkpoint = cls(checkpoint=values["checkpoint"]).checkpoints[0]
            values = {**values, "players": {label: _with(checkpoint, each) for label, each in players.items()}}
        return super().from_dict(values)

    def check(self) -> None:
        super().check()
        require_pairs(self.decision_games or 0, "decision_games")
        if self.cube and self.decision_games:
            raise SettingError("decision_games", "differences by decisions are for cubeless play")
        has_rollouts = self.truncate is not None or self.trials is not None
        usual_grid = (CompareSettings.plies, CompareSettings.candidates, 1)
        if self.players is not None and (
            has_rollouts or (self.plies, self.candidates, len(self.checkpoints)) != usual_grid
        ):
            raise SettingError("players", "give either labelled players or a grid of settings, not both")
        for key in ("truncate", "trials", *["candidates"] * (has_rollouts or any(self.plies))):
            if getattr(self, key) == ():
                raise SettingError(key, "needs at least one number")
        self._check_size()
        if not (rows := self.rows()):
            raise SettingError("plies" if self.players is None else "players", "there is nothing to compare")
        if self.baseline is not None and self.baseline not in (*rows, *map(str, range(1, len(rows) + 1))):
            raise SettingError(
                "baseline", f"is neither a row's label nor from 1 to {len(rows)}. {suggest(self.baseline, rows)}"
            )

    def _check_size(self) -> None:
        """Count the rows without making them. The refusal names the longest list."""
        if self.players is not None:
            if len(self.players) > _MOST_ROWS:
                raise SettingError("players", f"there are {len(self.players):,}, and there may be {_MOST_ROWS}")
            return
        plies, truncate, candidates, trials = self._axes()
        searches = len([depth for depth in plies if depth]) + len(truncate) * len(trials)
        count = len(self.checkpoints) * ((0 in plies) + searches * len(candidates))
        if count > _MOST_ROWS:
            lengths = {"candidates": len(candidates), "plies": len(plies), "truncate": len(truncate)}
            lengths |= {"trials": len(trials), "checkpoint": len(self.checkpoints)}
            longest = max(lengths, key=lengths.__getitem__)
            raise SettingError(longest, f"the grid has {count:,} rows, and may have {_MOST_ROWS}")

    def fixed(self) -> dict[str, Any]:
        """The baseline and the correction change no game, unless their intervals decide when to stop."""
        return super().fixed() | ({"baseline": self.baseline, "correction": self.correction} if self.half_width else {})

    @property
    def checkpoints(self) -> tuple[str, ...]:
        return (self.checkpoint,) if isinstance(self.checkpoint, str) else self.checkpoint

    def rows(self) -> dict[str, Player]:
        """The players by label."""
        if self.players is not None:
            return self.players
        if isinstance(self.checkpoint, str):
            return self._grid(self.checkpoint)
        return {f"{name} {label}": row for name in self.checkpoints for label, row in self._grid(name).items()}

    def _axes(self) -> tuple[list[int], list[int | None], list[int], list[int]]:
        """The grid's plies, truncations, candidates and trials, each value once. Without rollouts, no truncations."""
        has_rollouts = self.truncate is not None or self.trials is not None
        truncate = (self.truncate or (None,)) if has_rollouts else ()
        return _once(self.plies), _once(truncate), _once(self.candidates), _once(self.trials or (Rollout.trials,))

    def _grid(self, checkpoint: str) -> dict[str, Player]:
        """It has one row for 0 plies, where candidates make no difference."""
        depths, truncations, candidates, trial_counts = self._axes()
        rows: dict[str, Player] = {}
        for plies in depths:
            if plies == 0:
                rows["0-ply"] = Network(checkpoint)
            else:
                rows |= {f"{plies}-ply top {top}": Lookahead(checkpoint, plies, top) for top in candidates}
        for depth, top, trials in product(truncations, candidates, trial_counts):
            label = f"{'full' if depth is None else f'{depth}-ply'} rollout top {top} x{trials}"
            rows[label] = Rollout(checkpoint, top, trials, depth)
        return rows

    @property
    def baseline_row(self) -> str | None:
        """Its label. With a few rows, and neither `baseline` nor `correction`, there is none: all pairs are shown."""
        labels = list(self.rows())
        if self.baseline is not None:
            return self.baseline if self.baseline in labels else labels[int(self.baseline) - 1]
        return labels[0] if len(labels) > _FEW_ROWS or self.correction != "none" else None

    @property
    def sampled_games(self) -> int:
        """By default none, unless every row plays by a network: between unlike players the estimate is far out."""
        if self.decision_games is not None:
            return self.decision_games
        are_alike = len(self.checkpoints) == 1 and all(isinstance(row, NetworkBased) for row in self.rows().values())
        return 2 * max(self.games // (2 * _SAMPLED_SHARE), 2) if are_alike and not self.cube else 0

    def stand_ins(self, game: "Game") -> tuple[Player, Player] | None:
        """Who plays for the rows and for the opponent when decisions are sampled, if they are."""
        if self.decision_games and not game.has_dice:
            raise SettingError("decision_games", f"differences by decisions need dice, and {game.name} has none")
        if not game.has_dice or len(self.rows()) < 2 or not self.sampled_games:
            return None
        shared = {player.stand_in for player in self.rows().values() if isinstance(player.stand_in, Network)}
        network = shared.pop() if len(shared) == 1 else Network(self.checkpoints[0])
        return network, self.opponent.stand_in or network

    def participants(self, game: "Game") -> list[Player]:
        return [*self.rows().values(), *super().participants(game), *(self.stand_ins(game) or ())]


def _once(values: Sequence[Value]) -> list[Value]:
    return list(dict.fromkeys(values))


def _with(checkpoint: str, player: Any) -> Any:
    player = {"name": player} if isinstance(player, str) else player
    if isinstance(player, Mapping) and issubclass(PLAYERS.get(str(player.get("name")), Player), NetworkBased):
        return {**player, "checkpoint": player.get("checkpoint", checkpoint)}
    return player


@dataclass(frozen=True, kw_only=True)
class TournamentSettings(SeriesSettings):
    games: MatchGames = setting(1_000, "for each pairing; an even number")
    players: tuple[str, ...] = setting((), "checkpoints and names of players; words without key= go here", Role.CODE)
    labelled: dict[str, Player] = setting({}, "further players, with settings: {LABEL: {name: NAME, KEY: VALUE}, ...}")
    all_checkpoints: bool = setting(False, "a run's folder stands for all its checkpoints, and not for its newest")
    anchor: str | None = setting(None, "the player whose rating is 0; null makes the mean 0", Role.TEXT | Role.FREE)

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

    def with_trusted_code(self, trusted: Collection[str]) -> Self:
        words = tuple(trusted_name(word, trusted) if is_name(word) else word for word in self.players)
        return replace(super().with_trusted_code(trusted), players=words)


def is_name(word: str) -> bool:
    """Whether it names a player, and not a checkpoint. A checkpoint's own name, such as a.safetensors, has no colon.

    A word that is also a path is never code, since a shell may have put it there from a folder's name.
    """
    return word in PLAYERS or (is_own(word) and ":" in word and not user_path(word).exists())


@dataclass(frozen=True, kw_only=True)
class ReviewSettings(JudgingSettings):
    files: tuple[str, ...] = setting((), "match files (.mat, .txt, .sgf, .xg) and folders; words without key= go here")
    player: Player = setting(Lookahead(prune=True), "the judge: lookahead, network or rollout. player.KEY sets it up")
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

    def participants(self, game: "Game") -> list[Player]:
        return [self.player, Judge(self.player.checkpoints[0])]
