"""The settings of a training run. configs/train.yaml explains each."""

from collections.abc import Mapping
from copy import copy
from dataclasses import dataclass, field, fields
from typing import Annotated, Any, ClassVar, Literal, TypeAlias

from rlgames.errors import InputError, suggest
from rlgames.evaluation.settings import MatchGames, require_pairs
from rlgames.models.settings import ModelSettings
from rlgames.own_code import is_own
from rlgames.players import Mcts, Network, Player, Pubeval, Random
from rlgames.settings import (
    Between,
    Fraction,
    Games,
    Options,
    OrOwn,
    RunSettings,
    SettingError,
    Settings,
    changes_between,
    flatten,
)
from rlgames.training.tuned import FOR_TRACES, Tuned, tuned_for

DEFAULT_GAMES = 600_000
_LEARNING = ("seed", "games", "minutes", "init", "model", "td", "optim")
UNCHOSEN_MODEL = ModelSettings()  # this very object stands for a `model` that was not given, which `init` then decides
_NEEDED_BY_TRACES = {
    "model.encoding": "tesauro",
    "model.body": "mlp",
    "model.head": "sigmoid",
    "model.activation": "sigmoid",
    "model.pruner": 0,
    "optim.name": "sgd",
    "optim.betas": [0, 0],
    "optim.weight_decay": 0,
    "optim.batch_size": 1,
    "optim.equity_weight": 0,
    "optim.clip": 0,
}


Schedule: TypeAlias = Literal["linear", "cosine", "constant"]


@dataclass(frozen=True)
class TdSettings(Settings):
    aliases: ClassVar[Mapping[str, str]] = {"lambda": "lam"}

    target: Literal["returns", "traces", "one_roll"] = "returns"
    lam: Fraction = 0.7
    schedule: Schedule = "linear"
    final_fraction: Fraction = 0.2
    luck: bool = False
    games_per_round: Annotated[int, Between(1, 65_536)] = 100

    def check(self) -> None:
        if self.luck and self.target != "returns":
            raise SettingError("luck", f"is for td.target=returns, and the target is {self.target}")


@dataclass(frozen=True)
class OptimSettings(Settings):
    """A key that is left at None gets the value that is tuned for the optimiser, and in a run for its model."""

    aliases: ClassVar[Mapping[str, str]] = {"learning_rate": "lr"}
    code_keys: ClassVar[tuple[str, ...]] = ("name",)

    name: Annotated[str, OrOwn(("soap", "adam", "sgd"))] = "soap"
    lr: Annotated[float, Between(1e-12, 10**12)] | None = None
    schedule: Schedule = "linear"
    final_fraction: Fraction = 0.01
    betas: tuple[Annotated[float, Between(0, 0.99999)], ...] = (0.5, 0.99)
    weight_decay: Annotated[float, Between(0, 10)] | None = None
    batch_size: Annotated[int, Between(1, 2**20)] | None = None
    equity_weight: Annotated[float, Between(0, 20)] = 5.0
    options: Options = field(default_factory=dict)
    clip: Annotated[float, Between(0, 10**12)] | None = None  # the largest norm of a gradient; 0 is no limit

    def check(self) -> None:
        if self.options and not is_own(self.name):
            raise SettingError("options", f"are for an optimiser that is named by its class, and name is {self.name}")
        left = [key.name for key in fields(Tuned) if getattr(self, key.name) is None]
        if left == ["clip"]:  # an optimiser that is given in full, as in every stored run, is taken as it is
            left, vars(self)["clip"] = [], 0.0
        vars(self)["_left_to_tuning"] = left
        self._fill(tuned := tuned_for(self.name))
        for key, unused in (("betas", OptimSettings.betas), ("weight_decay", tuned.weight_decay)):
            if is_own(self.name) and getattr(self, key) != unused:
                raise SettingError(key, f"is for soap, adam and sgd. Give it to {self.name} as optim.options.{key}.")
        if len(self.betas) != 2:
            raise SettingError("betas", f"needs two numbers, not {len(self.betas)}")

    @property
    def used(self) -> Tuned:
        """The keys that may be left at None, which by now all have values."""
        return Tuned(**{key.name: getattr(self, key.name) for key in fields(Tuned)})

    def retuned(self, tuned: Tuned) -> "OptimSettings":
        """With other values for the keys that were not given."""
        changed = copy(self)
        changed._fill(tuned)
        return changed

    def _fill(self, tuned: Tuned) -> None:
        vars(self).update({key: getattr(tuned, key) for key in vars(self)["_left_to_tuning"]})


def _default_players() -> dict[str, Player]:
    return {
        "pubeval": Pubeval(),
        "mcts": Mcts(simulations=40, checkpoint="novice"),
        "random": Random(),
        "novice": Network("novice"),
        "best": Network("best"),
    }


@dataclass(frozen=True)
class EvalSettings(Settings):
    opponents: tuple[str, ...] = ("pubeval", "mcts")
    every: Games = 25_000
    games: MatchGames = 4_000
    stride: dict[str, Games] = field(default_factory=lambda: {"mcts": 5})
    max_games: dict[str, MatchGames] = field(default_factory=lambda: {"mcts": 200})
    players: dict[str, Player] = field(default_factory=_default_players)

    def check(self) -> None:
        require_pairs(self.games)
        for label, games in self.max_games.items():
            require_pairs(games, f"max_games.{label}")
        for label in self.opponents:
            if label not in self.players:
                raise SettingError("opponents", f"{label!r} is not under eval.players. {suggest(label, self.players)}")
        known = self.players | _default_players()
        for key in ("stride", "max_games"):
            for label in getattr(self, key).keys() - known.keys():
                raise SettingError(key, f"{label!r} is not under eval.players. {suggest(label, self.players)}")

    def interval(self, label: str) -> int:
        return self.every * self.stride.get(label, 1)

    def games_against(self, label: str) -> int:
        return min(self.games, self.max_games.get(label, self.games))


@dataclass(frozen=True, kw_only=True)
class TrainSettings(RunSettings):
    games: Games | None = None  # with neither budget, DEFAULT_GAMES
    minutes: Annotated[float, Between(0.001, 10**6)] | None = None
    checkpoint_every: Games = 50_000
    log_every: Games = 2_000
    init: str | None = None
    model: ModelSettings = field(default_factory=lambda: UNCHOSEN_MODEL)
    td: TdSettings = field(default_factory=TdSettings)
    optim: OptimSettings = field(default_factory=OptimSettings)
    eval: EvalSettings = field(default_factory=EvalSettings)

    def check(self) -> None:
        if self.games is not None and self.minutes is not None:
            raise SettingError("games", "give a budget in games or in minutes, not both. Set the other to null.")
        if self.games is None and self.minutes is None:
            object.__setattr__(self, "games", DEFAULT_GAMES)
        tuned = FOR_TRACES if self.td.target == "traces" else tuned_for(self.optim.name, self.model.activation)
        object.__setattr__(self, "optim", self.optim.retuned(tuned))
        if self.td.target == "traces":
            self._check_traces()

    def _check_traces(self) -> None:
        values = flatten(self.to_dict())
        unmet = [f"{key}={value}".replace(" ", "") for key, value in _NEEDED_BY_TRACES.items() if values[key] != value]
        if unmet := unmet + ["one hidden layer"] * (len(self.model.hidden) > 1):
            raise SettingError("td.target", f"traces need {', '.join(unmet)}. Start from experiment=td_gammon.")
        if self.evaluator == "torch" or self.device not in ("auto", "cpu"):
            raise SettingError("td.target", "traces run only on the CPU, with the fused evaluator")

    @property
    def trusted(self) -> tuple[str, ...]:
        """The own code that the user has named."""
        return (*self.trust, *self.model.own_code, self.optim.name)

    @property
    def own_code(self) -> tuple[str, ...]:
        """The model's and the optimiser's."""
        return tuple(filter(is_own, (*self.model.own_code, self.optim.name)))

    def learning(self) -> dict[str, Any]:
        """The settings that decide what is learnt, which a resumed run must keep."""
        return flatten(learning_keys(self.to_dict()))


def learning_keys(config: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in config.items() if key in _LEARNING}


def require_same_learning(stored: TrainSettings, wanted: TrainSettings) -> None:
    if changes := changes_between(stored.learning(), wanted.learning()):
        raise InputError(f"a resumed run keeps its learning settings: {changes}")


@dataclass(frozen=True, kw_only=True)
class ReportSettings(RunSettings):
    aliases: ClassVar[Mapping[str, str]] = {"opponent": "against"}

    folders: tuple[str, ...]
    against: str = "pubeval"

    def check(self) -> None:
        if not self.folders:
            raise SettingError("folders", "name at least one run's folder, or a folder above some")
