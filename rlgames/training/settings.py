"""The settings of a training run, and their checks. The defaults here are backgammon's: `resolve.py` has the rest."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Annotated, Any, ClassVar, Literal, Self, TypeAlias

from rlgames import upgrade
from rlgames.errors import InputError, suggest
from rlgames.evaluation.settings import MatchGames, RandomTurns, require_pairs
from rlgames.models.settings import ModelSettings
from rlgames.own_code import is_own
from rlgames.players import Player
from rlgames.settings import (
    Between,
    Code,
    Fraction,
    GameCount,
    GameSettings,
    Keys,
    Keywords,
    OrOwn,
    Role,
    SettingError,
    Settings,
    changes_between,
    flatten,
    merged,
    nested,
    plain_value,
    setting,
)
from rlgames.training import costs, resolve
from rlgames.training.monitoring.curve_defaults import TD_OPPONENT
from rlgames.training.presets import with_preset
from rlgames.training.unused_keys import STUDENT

_PLAYERS: dict[str, Any] = {
    "pubeval": {"name": "pubeval"},
    "mcts": {"name": "mcts", "checkpoint": "novice", "simulations": 40},
    "random": {"name": "random"},
    "novice": {"name": "network", "checkpoint": "novice", "prune": False},
    "best": {"name": "network", "checkpoint": "best", "prune": False},
}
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

ALGORITHM_GROUPS = ("alphazero", "ppo", "distill")  # the algorithms that have a group of keys, which bears their name
_FIXED = Role.LEARNING | Role.KEPT  # on resuming, and with `extend`

Schedule: TypeAlias = Literal["linear", "cosine", "constant"]
Minutes: TypeAlias = Annotated[float, Between(0.001, 10**6)]


@dataclass(frozen=True)
class TdSettings(Settings):
    """The `td` keys: how games of self-play are made, and turned into targets."""

    aliases: ClassVar[Mapping[str, str]] = {"lambda": "lam"}

    target: Literal["returns", "traces", "one_roll"] = setting(
        "returns", "λ-returns, online eligibility traces, or the exact mean over the next roll"
    )
    lam: Fraction = setting(0.7, "λ at the start. If you give it, and no schedule or final_fraction, it holds")
    schedule: Schedule = setting("linear", "how λ falls as the budget is spent")
    final_fraction: Fraction = setting(0.2, "the share of lam at which the schedule ends")
    luck: bool = setting(False, "subtract what each roll was worth from the returns, at 21 times the evaluations")
    games_per_round: Annotated[int, Between(1, 65_536)] = setting(100, "games that are played with the same weights")
    ramp_games: GameCount | None = setting(
        40_000, "in the first so many games, rounds, batches and the learning rate grow to their full sizes"
    )
    epsilon: Fraction = setting(0.0, "the share of moves that are chosen at random", Role.EXPLORES)
    temperature: Annotated[float, Between(0, 100)] = setting(
        0.0, "choose by a softmax of equity / temperature", Role.EXPLORES
    )
    replay: Annotated[int, Between(0, 100_000)] = setting(
        0, "rounds that are kept, to learn from again with the targets that they had"
    )
    starts: str | None = setting(None, "a file of positions for the games to start from, or shipped:rare", Role.PATH)
    opponent: Player | None = setting(
        None, "a fixed player to learn against, who starts every other game; td.opponent.KEY sets it up"
    )
    symmetries: bool = setting(True, "learn each state in a random mirror image, if the game has any")
    games_at_once: Annotated[int, Between(1, 2**22)] | None = setting(
        None, "games in play, each replaced as it ends; null ends a round's games. A GPU picks its own"
    )
    random_turns: Annotated[int, Between(0, 1000)] = setting(
        0, "each game opens with from 0 to so many random moves", Role.EXPLORES
    )
    reuse: Annotated[float, Between(0, 1000)] = setting(1.0, "samples from the `replay` rounds, for each new one")
    starts_share: Fraction = setting(
        1.0, "the share of games that start from `starts`; the others start as usual, with any roll"
    )
    rivals: Annotated[float, Between(0, 1000)] = setting(
        0.0, "the weight in the loss of the gap between a move and a close rival. It needs `luck`, and no exploration"
    )

    def check(self) -> None:
        for key in ("luck", "opponent"):
            if getattr(self, key) and self.target != "returns":
                raise SettingError(key, f"is for td.target=returns, and the target is {self.target}")
        if 0 < self.temperature < 1e-9:
            raise SettingError("temperature", f"must be 0, or at least 1e-9, not {self.temperature}")

    @property
    def exploration(self) -> list[str]:
        """The names of the keys for it."""
        return [key for key in self.plain() if Role.EXPLORES in self.role(key)]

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
    simulations: Annotated[int, Between(1, 10_000)] = setting(
        32, "the simulations of the search for each move of self-play"
    )
    root: Literal["puct", "gumbel"] = setting("puct", "how the root explores; gumbel suits few simulations")
    exploration: Annotated[float, Between(0, 100)] = setting(1.25, "PUCT's C, for values from 0 to 1")
    noise: Fraction = setting(0.25, "the share of Dirichlet noise in the root's priors")
    noise_concentration: Annotated[float, Between(0.01, 100)] = setting(
        1.0, "the lower it is, the fewer moves share the noise", needs="alphazero.noise"
    )
    temperature: Annotated[float, Between(0, 100)] = setting(
        1.0, "choose by visits to the power of 1 / temperature", needs="alphazero.temperature_turns"
    )
    temperature_turns: Annotated[int, Between(0, 10**6)] = setting(
        12, "after so many turns, play the most visited move", needs="alphazero.temperature"
    )
    solver: bool = setting(True, "also prove wins, draws and losses, as `mcts` does")
    reuse: Annotated[float, Between(0, 1000)] = setting(
        2.0, "samples from the `td.replay` rounds, for each new one", needs="td.replay"
    )
    value_scale: Annotated[float, Between(0.001, 1000)] = setting(
        0.2, "with root=gumbel: how much a move's value counts beside its prior"
    )

    def check(self) -> None:
        if 0 < self.temperature < 1e-9:
            raise SettingError("temperature", f"must be 0, or at least 1e-9, not {self.temperature}")
        for key in ("noise", "noise_concentration", "temperature", "temperature_turns"):
            if self.root == "gumbel" and getattr(self, key) != getattr(AlphaZeroSettings, key):
                raise SettingError(key, "is for root=puct. The root gumbel has noise of its own")


@dataclass(frozen=True)
class PpoSettings(Settings):
    clip: Annotated[float, Between(0.001, 100)] = setting(0.2, "how far from 1 a probability's ratio still counts")
    epochs: Annotated[int, Between(1, 100)] = setting(1, "passes over each round")
    entropy: Annotated[float, Between(0, 100)] = setting(0.05, "the weight of the bonus for the policy's entropy")
    lam: Fraction = setting(0.0, "λ of the advantages: 0 judges a move by its afterstate's value, and 1 by the result")


@dataclass(frozen=True)
class DistillSettings(Settings):
    teacher: Player | None = setting(
        None,
        "any player; distill.teacher.KEY sets it up. The checkpoint `student` is the run's own network",
        replaces=("labels",),
    )
    labels: str | None = setting(
        None, "in place of a teacher, a file that `label` wrote", Role.PATH, replaces=("teacher",)
    )
    decisions: Annotated[int, Between(1, 10_000)] = setting(
        8, "decisions that are judged in each game, or rows of the file that count as a game"
    )
    temperature: Annotated[float, Between(1e-4, 100)] = setting(
        0.03, "that of the softmax which turns equities into choices"
    )
    choice_weight: Annotated[float, Between(0, 1000)] = setting(
        0.1, "the weight of the choices' cross-entropy in the loss"
    )

    def check(self) -> None:
        if self.teacher and self.labels:
            raise SettingError("labels", "give a teacher or labels, not both. Set the other to null.")
        if self.teacher and not self.fixed_teacher and (len(self.teacher.checkpoints) > 1 or self.teacher.own_code):
            raise SettingError("teacher", f"a search over the {STUDENT} can use no other network, and no own code")

    @property
    def fixed_teacher(self) -> Player | None:
        """The teacher, unless it searches over the student."""
        return self.teacher if self.teacher and STUDENT not in self.teacher.checkpoints else None


@dataclass(frozen=True)
class OptimSettings(Settings):
    """The `optim` keys. Those that are not given get values that are tuned for the game, optimiser and model."""

    aliases: ClassVar[Mapping[str, str]] = {"learning_rate": "lr"}

    name: Annotated[str, OrOwn(("soap", "adam", "sgd"))] = setting(
        "soap", "the optimiser, or any class such as torch.optim.RMSprop. adam is AdamW", Role.CODE | Role.KEPT
    )
    lr: Annotated[float, Between(1e-12, 10**12)] = setting(
        0.005, "the learning rate at the start. Its default follows the optimiser and the budget", Role.TUNED
    )
    schedule: Schedule = setting("linear", "how the learning rate falls as the budget is spent")
    final_fraction: Fraction = setting(0.01, "the share of lr at which the schedule ends")
    betas: tuple[Annotated[float, Between(0, 0.99999)], ...] = setting(
        (0.5, 0.99), "the decay rates of the two moments; sgd's momentum is the first", Role.TUNED | Role.KEPT
    )
    weight_decay: Annotated[float, Between(0, 10)] = setting(
        0.03, "how strongly each step shrinks the weights", Role.TUNED | Role.KEPT
    )
    batch_size: Annotated[int, Between(1, 2**20)] = setting(3072, "the most samples in a minibatch", Role.TUNED)
    equity_weight: Annotated[float, Between(0, 20)] = setting(
        5.0, "the weight of the equity's squared error in the loss"
    )
    options: Keywords = setting({}, "keywords for an optimiser that is named by its class", Role.KEPT)
    clip: Annotated[float, Between(0, 10**12)] = setting(
        0.0, "the largest norm of a gradient; 0 is no limit", Role.TUNED
    )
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
    """The `eval` keys: what a run measures for its curves."""

    opponents: tuple[str, ...] = setting(("pubeval", "mcts"), "labels from eval.players; [] turns evaluation off")
    every: GameCount = setting(
        25_000,
        "games of training between matches. If you give it, it replaces `points`",
        replaces=("points", "max_share"),
    )
    games: MatchGames = setting(
        4_000, "the games of each match. If you give it, it replaces `max_share`", replaces=("max_share",)
    )
    stride: dict[str, GameCount] = setting(
        {"mcts": 5}, "by label: a slow opponent is played only at every so many points"
    )
    max_games: dict[str, MatchGames] = setting(
        {"mcts": 200}, "by label: the most games in a match with a slow opponent"
    )
    players: dict[str, Player] = setting(_PLAYERS, "an opponent that `eval.opponents` may name")
    points: Annotated[int, Between(2, 100_000)] | None = setting(
        None, "the points of a curve, at equal shares of the budget", replaces=("every",)
    )
    max_share: Annotated[float, Between(0.01, 0.9)] | None = setting(
        None,
        "the share of the time that evaluation may take. It is larger in a short run, and smaller with `minutes`",
        replaces=("games",),
        needs="eval.points",
    )
    positions: str | None = setting(
        None, "a file for `grade`, to grade the network on at each point. Most runs get shipped:benchmark", Role.PATH
    )
    exact: bool | None = setting(None, "log the exact loss against `perfect`; null does so where that is quick")
    random_turns: RandomTurns | None = setting(
        0, "random moves that open each pair of a match; null is a few, if neither dice nor the opponent vary the games"
    )
    decisions: Annotated[int, Between(1, 10**9)] | None = setting(
        None, "take only the first so many of `positions`; null is all", needs="eval.positions"
    )
    luck: tuple[str, ...] = setting(
        (), "the labels of the opponents whose results are luck-adjusted. Most runs get mcts"
    )
    judge: str | None = setting(
        None,
        "the checkpoint that judges luck: student is the run's own network, and perfect a solved game's table",
        Role.PATH,
        needs="eval.luck",
    )
    costs: dict[str, Annotated[float, Between(0.001, 10**12)]] = setting(
        {}, "by label: a game against this opponent takes as long as so many of training", needs="eval.max_share"
    )

    def check(self) -> None:
        require_pairs(self.games)
        for label, games in self.max_games.items():
            require_pairs(games, f"max_games.{label}")

    def check_together(self) -> None:
        """Of the labels, and so only once the game's players are in."""
        for key in ("opponents", "stride", "max_games", "luck", "costs"):
            known = self.players if key == "opponents" else [*self.players | _PLAYERS, TD_OPPONENT]
            for label in getattr(self, key):
                if label not in known:
                    raise SettingError(
                        f"eval.{key}", f"{label!r} is not under eval.players. {suggest(label, self.players)}"
                    )
        if self.luck and self.judge is None:
            raise SettingError("eval.luck", "needs a checkpoint to judge the dice. Give it as eval.judge")

    def judge_for(self, label: str) -> str | None:
        return self.judge if label in self.luck else None

    def interval(self, label: str) -> int:
        return self.every * self.stride.get(label, 1)

    def games_against(self, label: str) -> int:
        return min(self.games, self.max_games.get(label, self.games))


@dataclass(frozen=True, kw_only=True, eq=False)
class TrainSettings(GameSettings):
    """The keys of `train`. It remembers which of them it was given.

    - A field reads as a run on a CPU would get it. What `init`, `extend` or a GPU decides is added when the run starts.
    - `dataclasses.replace(settings, game="tic_tac_toe")` keeps the given keys, and fills the others anew.
    - In `TrainSettings.from_dict(settings.to_dict())`, as in a run's finished settings, every key counts as given.
    - Two are equal if they were given the same keys and values, so that they train alike on any device.
    """

    experiment: str | None = setting(None, "a preset, or your FILE.yaml")
    algorithm: Annotated[str, OrOwn(("td", "alphazero", "ppo", "distill", "cube"))] = setting(
        "td", "how the network learns, or your own as FILE.py:NAME", Role.CODE | _FIXED
    )
    options: Keywords = setting({}, "keywords for your own algorithm", Role.LEARNING)
    games: GameCount | None = setting(None, "the budget, which the schedules follow", Role.LEARNING, resolve.BUDGETS)
    minutes: Minutes | None = setting(None, "a budget in wall time, with evaluation", Role.LEARNING, resolve.BUDGETS)
    cpu_minutes: Minutes | None = setting(
        None, "a budget in the CPU time of self-play and learning, over all threads", Role.LEARNING, resolve.BUDGETS
    )
    init: str | None = setting(None, "a checkpoint, to start from its model and weights", Role.PATH | _FIXED)
    grow: bool = setting(
        False, "let the layers be wider than those of `init`, and renew the units that never fire", _FIXED
    )
    extend: str | None = setting(
        None, "a finished run's folder, to train it further with its settings and curves", Role.PATH
    )
    tag: str | None = setting(None, "a name for the run, in its folder and in reports", Role.TEXT)
    callback: Code | None = setting(
        None, "your FILE.py:NAME, which gets each event and may stop the run", Role.CODE | Role.MACHINE
    )
    checkpoint_every: GameCount = setting(50_000, "the games between two saves")
    log_every: GameCount = setting(2_000, "the games between two points of the loss and speed curves")
    share_learning: bool | None = setting(None, "whether ranks share each batch; null does so where it should pay")
    model: ModelSettings = field(default_factory=ModelSettings, metadata={"role": _FIXED})
    td: TdSettings = field(default_factory=TdSettings, metadata={"role": Role.LEARNING})
    alphazero: AlphaZeroSettings = field(default_factory=AlphaZeroSettings, metadata={"role": Role.LEARNING})
    ppo: PpoSettings = field(default_factory=PpoSettings, metadata={"role": Role.LEARNING})
    distill: DistillSettings = field(default_factory=DistillSettings, metadata={"role": Role.LEARNING})
    optim: OptimSettings = field(default_factory=OptimSettings, metadata={"role": Role.LEARNING})
    eval: EvalSettings = field(default_factory=EvalSettings)

    def __eq__(self, other: object) -> bool:
        """A key that is left out may yet get another value, as on a GPU. So equal settings were given the same keys."""
        no_preset = {"experiment": None}
        return isinstance(other, TrainSettings) and no_preset | self.given == no_preset | other.given

    @classmethod
    def resolved(cls, given: Keys) -> Keys:
        return resolve.resolve(cls, given).checked()

    @classmethod
    def defaults(cls, given: Mapping[str, Any]) -> dict[str, Any]:
        return nested(plain_value(resolve.resolve(cls, cls.by_key(given)).values))

    @classmethod
    def from_stored(cls, config: Mapping[str, Any]) -> Self:
        """Finished settings, with no value that is tuned today."""
        return cls.from_dict(nested(cls.plain() | cls.by_key(upgrade.config(config)) | {"experiment": None}))

    def changed(self, changes: Mapping[str, Any]) -> Self:
        """A preset counts as it would in a new run on the same kind of device, which may drop some of its keys."""
        if changes.get("experiment"):
            facts = resolve.Facts(on_gpu=self.td.games_at_once is not None)
            values = resolve.resolve(type(self), self.by_key(merged({}, changes)), facts).values
            changes = with_preset(type(self), changes)
            changes = merged(
                changes, {key: plain_value(values[key]) for key in flatten(changes).keys() & values.keys()}
            )
        replaced = dict.fromkeys(self.replaced_by(flatten(changes)), ...)
        return self.from_dict(self.defaults(merged(merged(self.to_dict(), changes), replaced)))

    def to_dict(self) -> dict[str, Any]:
        """A preset is in the other values."""
        return {key: value for key, value in super().to_dict().items() if key != "experiment"}

    def check(self) -> None:
        for one, other in pairwise(key for key in resolve.BUDGETS if getattr(self, key) is not None):
            raise SettingError(one, f"give a budget in {one} or in {other}, not both. Set the other to null.")
        if self.extend and resolve.awaits_its_run(type(self), self.given):
            return
        if self.model.body == "resnet" and len(set(hidden := self.model.hidden)) > 1:
            raise SettingError("model.hidden", f"resnet needs equally many channels in each block, not {list(hidden)}")
        if self.options and not is_own(self.algorithm):
            raise SettingError("options", f"are for an algorithm of your own, and algorithm is {self.algorithm}")
        if self.algorithm != "td" and self.td.target != TdSettings.target:
            raise SettingError("td.target", f"chooses among the kinds of td, and algorithm is {self.algorithm}")
        if self.grow and self.init is None:
            raise SettingError("grow", "needs a trained network to grow from. Name one, as in init=best")
        if self.algorithm != "td" and self.td.rivals:
            raise SettingError("td.rivals", f"is for algorithm=td, and algorithm is {self.algorithm}")
        self.td.check_together()
        self._check_curve_of_td_opponent()
        self.eval.check_together()
        if not is_own(self.algorithm):
            self._check_built_in()
        if self.td.target == "traces":
            self._check_traces()

    def _check_curve_of_td_opponent(self) -> None:
        players, labels = self.eval.players, self.eval.opponents
        if self.td.opponent is None:
            if TD_OPPONENT in (*labels, *self.eval.luck) and TD_OPPONENT not in players:
                raise SettingError("td.opponent", "give the player to learn against, such as td.opponent=pubeval")
        elif TD_OPPONENT in labels and self.td.opponent not in map(players.get, labels):
            cause = (
                f"the curve {TD_OPPONENT} is against another player. Start a new run, with this one's network as init"
            )
            raise SettingError("td.opponent", cause)

    def _check_built_in(self) -> None:
        """Each of the built-in algorithms refuses what only another uses."""
        if self.algorithm == "cube":
            self._check_cube()
        elif self.model.cube:
            cause = "only algorithm=cube learns that. Train the network first, and its cube last"
            raise SettingError("model.cube", cause)
        if self.model.extra_outputs:
            raise SettingError("model.extra_outputs", f"are for an algorithm of your own, and not {self.algorithm}")
        for name in ALGORITHM_GROUPS:
            values, usual = getattr(self, name).to_dict(), type(getattr(self, name))().to_dict()
            if name != self.algorithm and (changed := [key for key in values if values[key] != usual[key]]):
                raise SettingError(
                    f"{name}.{changed[0]}", f"is for algorithm={name}, and algorithm is {self.algorithm}"
                )
        if self.algorithm in ("alphazero", "ppo"):
            self._check_policy()
        elif self.algorithm == "distill":
            if not (self.distill.teacher or self.distill.labels):
                raise SettingError("distill.teacher", "give a teacher, or a file as distill.labels")
        elif self.model.policy:
            of_init = f", and init={self.init} decides the model" if self.init else ""
            advice = "Give model.policy=false" if self.init else "Give alphazero or ppo"
            raise SettingError("model.policy", f"{self.algorithm} learns no policy{of_init}. {advice}")

    def _check_policy(self) -> None:
        if not self.model.policy:
            raise SettingError("model.policy", f"{self.algorithm} needs a network with a policy")
        if self.td.temperature:
            advice = "Give alphazero.temperature" if self.algorithm == "alphazero" else "ppo draws from its policy"
            raise SettingError("td.temperature", f"is for algorithm=td. {advice}")
        if self.algorithm == "alphazero" and self.td.reuse != TdSettings.reuse:
            raise SettingError("td.reuse", "is for algorithm=td. Give alphazero.reuse")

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
    def seconds(self) -> float | None:
        """The budget, if that is in time of either kind."""
        minutes = self.minutes or self.cpu_minutes
        return minutes and 60 * minutes

    @property
    def seconds_per_game(self) -> float:
        """A fixed estimate, to within a factor of about three."""
        return costs.seconds_per_game(flatten(self.to_dict()))

    @property
    def expected_games(self) -> float:
        """The budget in games, or for one in time an estimate of them."""
        return costs.expected_games(flatten(self.to_dict()))

    @property
    def opponents(self) -> list[Player]:
        """Those of its matches, and any that it learns against or from."""
        return [*(self.eval.players[label] for label in self.eval.opponents), *self.fixed_players.values()]

    @property
    def fixed_players(self) -> dict[str, Player]:
        """By key, the fixed players that have a part in what it learns."""
        players = {"td.opponent": self.td.opponent, "distill.teacher": self.distill.fixed_teacher}
        return {key: player for key, player in players.items() if player}

    @property
    def own_code(self) -> tuple[str, ...]:
        """All that plays a part in learning."""
        opponents = (name for player in self.fixed_players.values() for name in player.own_code)
        return tuple(filter(is_own, (self.game, self.algorithm, *self.model.own_code, self.optim.name, *opponents)))

    @property
    def trusted(self) -> tuple[str, ...]:
        """The own code that the user has named."""
        programs = filter(None, (getattr(player, "program", None) for player in self.fixed_players.values()))
        return (*self.trust, *self.own_code, *programs)

    @property
    def named_code(self) -> tuple[str, ...]:
        """All that must be named again for the run to resume."""
        players = (name for player in self.eval.players.values() for name in player.own_code)
        return (*self.trusted, *players, *filter(None, [self.callback]))

    def learning(self) -> dict[str, Any]:
        """The settings that decide what is learnt, which a resumed run must keep."""
        return flatten(learning_keys(self.to_dict()))


def groups_of_others(algorithm: str) -> tuple[str, ...]:
    """How the keys begin that only other algorithms read. An own one may read any."""
    return () if is_own(algorithm) else tuple(f"{name}." for name in ALGORITHM_GROUPS if name != algorithm)


def learning_keys(config: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in config.items() if Role.LEARNING in TrainSettings.role(key)}


def require_same_learning(stored: TrainSettings, wanted: TrainSettings) -> None:
    if changes := changes_between(stored.learning(), wanted.learning()):
        raise InputError(f"a resumed run keeps its learning settings: {changes}")
