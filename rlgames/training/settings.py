"""The settings of a training run. configs/train.yaml explains each."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any, ClassVar, Literal

from rlgames.errors import InputError, suggest
from rlgames.evaluation.settings import MatchGames, require_pairs
from rlgames.models.settings import ModelSettings
from rlgames.players import Network, Player, Pubeval, Random
from rlgames.settings import Between, Fraction, Games, RunSettings, SettingError, Settings, flatten

DEFAULT_GAMES = 500_000
_LEARNING = ("seed", "games", "minutes", "model", "td", "optim")


@dataclass(frozen=True)
class TdSettings(Settings):
    aliases: ClassVar[Mapping[str, str]] = {"lambda": "lam", "lambda_end": "lam_end"}

    lam: Fraction = 0.5
    lam_end: Fraction | None = None
    games_per_round: Annotated[int, Between(1, 65_536)] = 100


@dataclass(frozen=True)
class OptimSettings(Settings):
    aliases: ClassVar[Mapping[str, str]] = {"learning_rate": "lr"}

    name: Literal["soap", "adam", "sgd"] = "soap"
    lr: Annotated[float, Between(1e-12, 10**12)] = 0.004
    schedule: Literal["linear", "cosine", "constant"] = "linear"
    final_fraction: Fraction = 0.01
    weight_decay: Annotated[float, Between(0, 10)] = 0.01
    batch_size: Annotated[int, Between(1, 2**20)] = 2048


def _default_players() -> dict[str, Player]:
    return {"pubeval": Pubeval(), "random": Random(), "novice": Network("novice"), "best": Network("best")}


@dataclass(frozen=True)
class EvalSettings(Settings):
    opponents: tuple[str, ...] = ("pubeval",)
    every: Games = 20_000
    games: MatchGames = 4_000
    players: dict[str, Player] = field(default_factory=_default_players)

    def check(self) -> None:
        require_pairs(self.games)
        for label in self.opponents:
            if label not in self.players:
                raise SettingError("opponents", f"{label!r} is not under eval.players. {suggest(label, self.players)}")


@dataclass(frozen=True, kw_only=True)
class TrainSettings(RunSettings):
    games: Games | None = None  # with neither budget, DEFAULT_GAMES
    minutes: Annotated[float, Between(0.001, 10**6)] | None = None
    checkpoint_every: Games = 50_000
    log_every: Games = 2_000
    model: ModelSettings = field(default_factory=ModelSettings)
    td: TdSettings = field(default_factory=TdSettings)
    optim: OptimSettings = field(default_factory=OptimSettings)
    eval: EvalSettings = field(default_factory=EvalSettings)

    def check(self) -> None:
        if self.games is not None and self.minutes is not None:
            raise SettingError("games", "give a budget in games or in minutes, not both. Set the other to null.")
        if self.games is None and self.minutes is None:
            object.__setattr__(self, "games", DEFAULT_GAMES)

    def learning(self) -> dict[str, Any]:
        """The settings that decide what is learnt, which a resumed run must keep."""
        return flatten({key: value for key, value in self.to_dict().items() if key in _LEARNING})


def require_same_learning(stored: TrainSettings, wanted: TrainSettings) -> None:
    before, now = stored.learning(), wanted.learning()
    if changes := [f"{key} is {before[key]}, not {now[key]}" for key in before if before[key] != now[key]]:
        raise InputError(f"a resumed run keeps its learning settings: {'; '.join(changes)}")
