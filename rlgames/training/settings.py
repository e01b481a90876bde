"""The settings of a training run. Their defaults here are backgammon's: `tuned.py` has the others."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any, ClassVar, Self

from rlgames.errors import InputError
from rlgames.models.settings import ModelSettings
from rlgames.own_code import is_own
from rlgames.players import Player
from rlgames.settings import (
    Between,
    GameCount,
    GameSettings,
    Keywords,
    OrOwn,
    RunSettings,
    SettingError,
    changes_between,
    field_types,
    flatten,
    merged,
    setting,
)
from rlgames.training.setting_groups import AlphaZeroSettings as AlphaZeroSettings
from rlgames.training.setting_groups import EvalSettings as EvalSettings
from rlgames.training.setting_groups import OptimSettings as OptimSettings
from rlgames.training.setting_groups import Schedule as Schedule
from rlgames.training.setting_groups import TdSettings as TdSettings
from rlgames.training.tuned import curve_defaults, tuned_defaults

DEFAULT_GAMES = 600_000
_LEARNING_GROUPS = ("model", "td", "alphazero", "optim")
GROUPS = (*_LEARNING_GROUPS, "eval")
_LEARNING = ("game", "algorithm", "options", "seed", "games", "minutes", "init", "grow", *_LEARNING_GROUPS)
REPLACED = {"every": "points", "games": "max_share"}  # keys of `eval`, and those that they replace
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
    "td.epsilon": 0,
    "td.temperature": 0,
    "td.random_turns": 0,
    "td.replay": 0,
}


@dataclass(frozen=True, kw_only=True)
class TrainSettings(GameSettings):
    code_keys: ClassVar[tuple[str, ...]] = ("game", "algorithm")

    algorithm: Annotated[str, OrOwn(("td", "alphazero", "cube"))] = setting("td", "or your own, as FILE.py:NAME")
    options: Keywords = setting({}, "keywords for your own algorithm")
    games: GameCount | None = setting(None, "the budget, which the schedules follow")
    minutes: Annotated[float, Between(0.001, 10**6)] | None = setting(None, "or a budget in wall time")
    init: str | None = setting(None, "a checkpoint, to start from its model and weights")
    grow: bool = setting(False, "let the layers be wider than those of `init`, and renew the units that never fire")
    extend: str | None = setting(None, "a finished run's folder, to train it further with its settings and curves")
    tag: str | None = setting(None, "a name for the run, in its folder and in reports")
    checkpoint_every: GameCount = setting(50_000, "games")
    log_every: GameCount = setting(2_000, "games")
    share_learning: bool | None = setting(None, "whether ranks share each batch; null does so where it should pay")
    model: ModelSettings = field(default_factory=ModelSettings)
    td: TdSettings = field(default_factory=TdSettings)
    alphazero: AlphaZeroSettings = field(default_factory=AlphaZeroSettings)
    optim: OptimSettings = field(default_factory=OptimSettings)
    eval: EvalSettings = field(default_factory=EvalSettings)

    @classmethod
    def defaults(cls, given: Mapping[str, Any]) -> dict[str, Any]:
        plain = super().defaults(given) | {"games": DEFAULT_GAMES}
        groups: dict[str, Any] = {name: given[name] if isinstance(given.get(name), Mapping) else {} for name in GROUPS}
        game, algorithm = (str(given.get(key, plain[key])) for key in ("game", "algorithm"))
        tuned = tuned_defaults(game, algorithm, groups)
        values = plain | tuned | {name: plain[name] | tuned.get(name, {}) for name in GROUPS}
        games = None if given.get("minutes") else given.get("games") or values["games"]
        return merged(values, curve_defaults(values, groups["eval"], games))

    @classmethod
    def from_stored(cls, config: Mapping[str, Any]) -> Self:
        """A key that a group lacks gets its plain default, which is the behaviour from before it, and no tuned one."""
        plain = super().defaults({})
        groups = {name: {**plain[name], **config[name]} for name in GROUPS if isinstance(config.get(name), Mapping)}
        return cls.from_dict({**config, **groups})

    def __post_init__(self) -> None:
        periodic: object = self.eval
        if isinstance(periodic, Mapping) and "players" in periodic:  # they must fit this game's opponents
            vars(self)["eval"] = {"opponents": self.defaults({"game": self.game})["eval"]["opponents"], **periodic}
        super().__post_init__()

    def check(self) -> None:
        if self.games is not None and self.minutes is not None:
            raise SettingError("games", "give a budget in games or in minutes, not both. Set the other to null.")
        if self.options and not is_own(self.algorithm):
            raise SettingError("options", f"are for an algorithm of your own, and algorithm is {self.algorithm}")
        if self.algorithm != "td" and self.td.target != TdSettings.target:
            raise SettingError("td.target", f"chooses among the kinds of td, and algorithm is {self.algorithm}")
        if self.grow and self.init is None:
            raise SettingError("grow", "needs a trained network to grow from. Name one, as in init=best")
        if self.algorithm != "td" and self.td.rivals:
            raise SettingError("td.rivals", f"is for algorithm=td, and algorithm is {self.algorithm}")
        groups = {name: getattr(self, name).given_values() for name in GROUPS}
        deciding = {key: getattr(self, key) for key in ("game", "algorithm", "games", "minutes")}
        self._fill(self.defaults(deciding | groups))
        self.td.check_together()
        if not is_own(self.algorithm):
            self._check_built_in()
        if self.td.target == "traces":
            self._check_traces()

    def _fill(self, defaults: Mapping[str, Any]) -> None:
        """Give the keys that were left out their tuned values."""
        values = {key: defaults[key] for key in ("checkpoint_every", "log_every") if key not in self.given}
        if self.games is None and self.minutes is None:
            values["games"] = defaults["games"]
        for name in GROUPS:
            try:
                values[name] = getattr(self, name).with_defaults(defaults[name])
            except SettingError as error:
                raise error.under(name) from None
        vars(self).update(values)
        periodic, usual = self.eval, defaults["eval"]
        is_copy = periodic.given == field_types(EvalSettings).keys()  # as from `replace`, or a stored config
        for key, replaced in REPLACED.items():
            if getattr(periodic, key) != usual[key] and getattr(periodic, replaced) is not None:
                if not is_copy:
                    raise SettingError(f"eval.{replaced}", f"give this key or eval.{key}, and not both")
                vars(periodic)[replaced] = None
        if periodic.points is None:
            vars(periodic)["max_share"] = None

    def _check_built_in(self) -> None:
        """Each of the built-in algorithms refuses what only another uses."""
        of_init = f", and init={self.init} decides the model" if self.init else ""
        if self.algorithm == "cube":
            self._check_cube()
        elif self.model.cube:
            cause = f"only algorithm=cube learns that{of_init}. Train the network first, and its cube last"
            raise SettingError("model.cube", cause)
        if self.algorithm != "alphazero":
            if changed := [
                key for key, value in self.alphazero.to_dict().items() if value != getattr(AlphaZeroSettings, key)
            ]:
                raise SettingError(
                    f"alphazero.{changed[0]}", f"is for algorithm=alphazero, and algorithm is {self.algorithm}"
                )
            if self.model.policy:
                raise SettingError(
                    "model.policy", f"{self.algorithm} learns no policy{of_init}. Give algorithm=alphazero"
                )
        elif not self.model.policy:
            raise SettingError("model.policy", f"alphazero needs a network with a policy{of_init}")
        elif self.td.reuse != TdSettings.reuse:
            raise SettingError("td.reuse", "is for algorithm=td. Give alphazero.reuse")
        elif self.td.temperature:
            raise SettingError("td.temperature", "is for algorithm=td. Give alphazero.temperature")

    def _check_cube(self) -> None:
        if self.init is None and self.extend is None:
            raise SettingError("init", "algorithm=cube learns a cube for a trained network. Name one, as in init=best")
        if not self.model.cube:
            raise SettingError("model.cube", "algorithm=cube needs at least one unit")
        for key in ("luck", "opponent"):
            if getattr(self.td, key):
                raise SettingError(f"td.{key}", "is for algorithm=td, and algorithm is cube")

    def _check_traces(self) -> None:
        values = flatten(self.to_dict())
        unmet = [f"{key}={value}".replace(" ", "") for key, value in _NEEDED_BY_TRACES.items() if values[key] != value]
        if unmet := unmet + ["one hidden layer"] * (len(self.model.hidden) > 1):
            raise SettingError("td.target", f"traces need {', '.join(unmet)}. Start from experiment=td_gammon.")
        if self.evaluator == "torch" or self.device not in ("auto", "cpu"):
            raise SettingError("td.target", "traces run only on the CPU, with the fused evaluator")

    @property
    def opponents(self) -> list[Player]:
        """Those of its matches, and any that it learns against."""
        return [*(self.eval.players[label] for label in self.eval.opponents), *filter(None, [self.td.opponent])]

    @property
    def own_code(self) -> tuple[str, ...]:
        """All that plays a part in learning."""
        opponents = self.td.opponent.own_code if self.td.opponent else ()
        return tuple(filter(is_own, (self.game, self.algorithm, *self.model.own_code, self.optim.name, *opponents)))

    @property
    def trusted(self) -> tuple[str, ...]:
        """The own code that the user has named."""
        programs = [program] if (program := getattr(self.td.opponent, "program", None)) else []
        return (*self.trust, *self.own_code, *programs)

    @property
    def named_code(self) -> tuple[str, ...]:
        """All that must be named again for the run to resume."""
        return (*self.trusted, *(name for player in self.eval.players.values() for name in player.own_code))

    def learning(self) -> dict[str, Any]:
        """The settings that decide what is learnt, which a resumed run must keep."""
        return flatten(learning_keys(self.to_dict()))


def learning_keys(config: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in config.items() if key in _LEARNING}


def without_replaced(changes: Mapping[str, Any], game: str) -> dict[str, Any]:
    """Changes to a stored config, in which each key of `eval` also turns off the stored key that it replaces."""
    given, usual = flatten(changes), TrainSettings.defaults({"game": game})["eval"]
    cleared: dict[str, Any] = {}
    for key, replaced in REPLACED.items():
        if f"eval.{key}" in given:
            cleared[f"eval.{replaced}"] = None
        elif given.get(f"eval.{replaced}") is not None:
            cleared[f"eval.{key}"] = usual[key]
    return merged(merged({}, cleared), changes)


def require_same_learning(stored: TrainSettings, wanted: TrainSettings) -> None:
    if changes := changes_between(stored.learning(), wanted.learning()):
        raise InputError(f"a resumed run keeps its learning settings: {changes}")


@dataclass(frozen=True, kw_only=True)
class ReportSettings(RunSettings):
    aliases: ClassVar[Mapping[str, str]] = {"opponent": "against"}

    folders: tuple[str, ...] = setting((), "training runs, or folders above them; words without key= go here")
    against: str = setting("pubeval", "the label of the matches to show. If no run has this one, the runs' first")
    baseline: str | None = setting(None, "the group that the others are set against: its label or number. null is 1")
    target: Annotated[float, Between(-100, 100)] = setting(0.0, "a ppg, to say how soon each group reaches it")

    def check(self) -> None:
        if not self.folders:
            raise SettingError("folders", "name at least one run's folder, or a folder above some")
