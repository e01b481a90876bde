"""The groups of a training run's settings: `td`, `alphazero`, `optim` and `eval`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Literal, TypeAlias

from rlgames.errors import suggest
from rlgames.evaluation.settings import MatchGames, RandomTurns, require_pairs
from rlgames.own_code import is_own
from rlgames.players import Player
from rlgames.settings import Between, Fraction, GameCount, Keywords, OrOwn, SettingError, Settings, setting

_PLAYERS: dict[str, Any] = {
    "pubeval": {"name": "pubeval"},
    "mcts": {"name": "mcts", "checkpoint": "novice", "simulations": 40},
    "random": {"name": "random"},
    "novice": {"name": "network", "checkpoint": "novice"},
    "best": {"name": "network", "checkpoint": "best"},
}

Schedule: TypeAlias = Literal["linear", "cosine", "constant"]


@dataclass(frozen=True)
class TdSettings(Settings):
    aliases: ClassVar[Mapping[str, str]] = {"lambda": "lam"}
    exploration: ClassVar[tuple[str, ...]] = ("epsilon", "temperature", "random_turns")  # the keys for it

    target: Literal["returns", "traces", "one_roll"] = setting("returns", "returns are λ-returns")
    lam: Fraction = setting(0.7, "λ at the start")
    schedule: Schedule = setting("linear")
    final_fraction: Fraction = setting(0.2, "the share of lam at which the schedule ends")
    luck: bool = setting(False, "subtract what each roll was worth from the returns, at 21 times the evaluations")
    games_per_round: Annotated[int, Between(1, 65_536)] = setting(100, "played with the same weights")
    epsilon: Fraction = setting(0.0, "the share of moves that are chosen at random")
    temperature: Annotated[float, Between(0, 100)] = setting(0.0, "choose by a softmax of equity / temperature")
    replay: Annotated[int, Between(0, 100_000)] = setting(0, "rounds that are kept, to learn from again")
    starts: str | None = setting(None, "a file of positions for the games to start from, or shipped:rare")
    opponent: Player | None = setting(None, "a fixed player to learn against; td.opponent.KEY sets it up")
    symmetries: bool = setting(True, "learn each state in a random mirror image, if the game has any")
    games_at_once: Annotated[int, Between(1, 2**22)] | None = setting(
        None, "in play, each replaced as it ends; null plays a round's games to their end. A GPU picks its own"
    )
    random_turns: Annotated[int, Between(0, 1000)] = setting(0, "each game opens with from 0 to so many random moves")
    reuse: Annotated[float, Between(0, 1000)] = setting(1.0, "samples from the `replay` rounds, for each new one")
    starts_share: Fraction = setting(1.0, "of the games that start from `starts`; the others start as usual")
    rivals: Annotated[float, Between(0, 1000)] = setting(
        0.0, "the weight in the loss of the gap between a move and a close rival. It needs `luck`"
    )

    def check(self) -> None:
        for key in ("luck", "opponent"):
            if getattr(self, key) and self.target != "returns":
                raise SettingError(key, f"is for td.target=returns, and the target is {self.target}")
        if 0 < self.temperature < 1e-9:
            raise SettingError("temperature", f"must be 0, or at least 1e-9, not {self.temperature}")

    def check_together(self) -> None:
        """Of keys that need others, and so only once the game's tuned values are in."""
        for key, needed in (("reuse", "replay"), ("starts_share", "starts"), ("rivals", "luck")):
            if getattr(self, key) != getattr(TdSettings, key) and not getattr(self, needed):
                raise SettingError(f"td.{key}", f"needs td.{needed}")
        for key in (*self.exploration, "opponent"):
            if self.rivals and getattr(self, key):
                raise SettingError("td.rivals", f"is for self-play with the best moves, and td.{key} is set")


@dataclass(frozen=True)
class AlphaZeroSettings(Settings):
    simulations: Annotated[int, Between(1, 10_000)] = setting(32, "for each move of self-play")
    root: Literal["puct", "gumbel"] = setting("puct", "gumbel suits few simulations, and brings its own noise")
    exploration: Annotated[float, Between(0, 100)] = setting(1.25, "PUCT's C, for values from 0 to 1")
    noise: Fraction = setting(0.25, "the share of Dirichlet noise in the root's priors")
    noise_concentration: Annotated[float, Between(0.01, 100)] = setting(1.0, "the lower, the fewer moves share it")
    temperature: Annotated[float, Between(0, 100)] = setting(1.0, "choose by visits to the power of 1 / temperature")
    temperature_turns: Annotated[int, Between(0, 10**6)] = setting(12, "after these, play the most visited move")
    solver: bool = setting(True, "also prove wins, draws and losses, as `mcts` does")
    reuse: Annotated[float, Between(0, 1000)] = setting(2.0, "samples from the `td.replay` rounds, for each new one")

    def check(self) -> None:
        if 0 < self.temperature < 1e-9:
            raise SettingError("temperature", f"must be 0, or at least 1e-9, not {self.temperature}")
        for key in ("noise", "noise_concentration", "temperature", "temperature_turns"):
            if self.root == "gumbel" and getattr(self, key) != getattr(AlphaZeroSettings, key):
                raise SettingError(key, "is for root=puct. The root gumbel has noise of its own")


@dataclass(frozen=True)
class OptimSettings(Settings):
    """In a run, the keys that are not given get the values that are tuned for its game, optimiser and model."""

    aliases: ClassVar[Mapping[str, str]] = {"learning_rate": "lr"}
    code_keys: ClassVar[tuple[str, ...]] = ("name",)

    name: Annotated[str, OrOwn(("soap", "adam", "sgd"))] = setting("soap", "or any class, such as torch.optim.RMSprop")
    lr: Annotated[float, Between(1e-12, 10**12)] = setting(0.005, "at the start. Each optimiser has its own default")
    schedule: Schedule = setting("linear")
    final_fraction: Fraction = setting(0.01, "the share of lr at which the schedule ends")
    betas: tuple[Annotated[float, Between(0, 0.99999)], ...] = setting((0.5, 0.99), "sgd's momentum is the first")
    weight_decay: Annotated[float, Between(0, 10)] = setting(0.03)
    batch_size: Annotated[int, Between(1, 2**20)] = setting(3072, "positions, at most")
    equity_weight: Annotated[float, Between(0, 20)] = setting(5.0, "of the equity's squared error in the loss")
    options: Keywords = setting({}, "keywords for an optimiser that is named by its class")
    clip: Annotated[float, Between(0, 10**12)] = setting(0.0, "the largest norm of a gradient; 0 is no limit")
    warm_up: Fraction = setting(0.0, "the share of the budget over which the rate first rises to its schedule")

    def check(self) -> None:
        if self.options and not is_own(self.name):
            raise SettingError("options", f"are for an optimiser that is named by its class, and name is {self.name}")
        for key in ("betas", "weight_decay"):
            if is_own(self.name) and getattr(self, key) != getattr(OptimSettings, key):
                raise SettingError(key, f"is for soap, adam and sgd. Give it to {self.name} as optim.options.{key}.")
        if len(self.betas) != 2:
            raise SettingError("betas", f"needs two numbers, not {len(self.betas)}")


@dataclass(frozen=True)
class EvalSettings(Settings):
    opponents: tuple[str, ...] = setting(("pubeval", "mcts"), "labels from eval.players; [] turns evaluation off")
    every: GameCount = setting(25_000, "games of training between matches. If you give it, it replaces `points`")
    games: MatchGames = setting(4_000, "in each match. If you give it, it replaces `max_share`")
    stride: dict[str, GameCount] = setting({"mcts": 5}, "a slow opponent is played only every so many times")
    max_games: dict[str, MatchGames] = setting({"mcts": 200}, "and for at most so many games")
    players: dict[str, Player] = setting(_PLAYERS, "by label")
    points: Annotated[int, Between(2, 100_000)] | None = setting(None, "of a curve, at equal shares of the budget")
    max_share: Annotated[float, Between(0.01, 0.9)] | None = setting(
        None, "of the run's time that those may take: a short run plays smaller matches"
    )
    positions: str | None = setting(None, "a file for `grade`, to grade the network on at each point")
    exact: bool | None = setting(None, "log the exact loss against `perfect`; null does so where that is quick")
    random_turns: RandomTurns | None = setting(
        0, "random moves that open each pair of a match; null is a few, if neither dice nor the opponent vary the games"
    )

    def check(self) -> None:
        require_pairs(self.games)
        for label, games in self.max_games.items():
            require_pairs(games, f"max_games.{label}")
        for label in self.opponents:
            if label not in self.players:
                raise SettingError("opponents", f"{label!r} is not under eval.players. {suggest(label, self.players)}")
        known = self.players | _PLAYERS
        for key in ("stride", "max_games"):
            for label in getattr(self, key).keys() - known.keys():
                raise SettingError(key, f"{label!r} is not under eval.players. {suggest(label, self.players)}")

    def interval(self, label: str) -> int:
        return self.every * self.stride.get(label, 1)

    def games_against(self, label: str) -> int:
        return min(self.games, self.max_games.get(label, self.games))
