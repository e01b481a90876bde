"""What a network is made of. A checkpoint stores these names."""

from dataclasses import dataclass, field
from typing import Annotated, ClassVar, Literal

from rlgames.own_code import is_own
from rlgames.settings import Between, Options, OrOwn, SettingError, Settings

MAX_LAYERS = 16


@dataclass(frozen=True)
class ModelSettings(Settings):
    code_keys: ClassVar[tuple[str, ...]] = ("encoding", "body")

    encoding: Annotated[str, OrOwn(("tesauro",))] = "tesauro"
    body: Annotated[str, OrOwn(("mlp",))] = "mlp"
    head: Literal["softmax", "sigmoid"] = "softmax"
    hidden: tuple[Annotated[int, Between(1, 8192)], ...] = (128, 64, 64)
    activation: Literal["relu", "squared_relu", "sigmoid", "tanh"] = "squared_relu"
    pruner: Annotated[int, Between(0, 1024)] = 0  # hidden units of a small network that ranks the moves of a roll
    options: Options = field(default_factory=dict)

    def check(self) -> None:
        if not 1 <= len(self.hidden) <= MAX_LAYERS:
            raise SettingError("hidden", f"needs from 1 to {MAX_LAYERS} layers, not {len(self.hidden)}")
        if self.options and not is_own(self.body):
            raise SettingError("options", f"are for a body of your own, and body is {self.body}")
        if self.pruner and self.own_code:
            raise SettingError("pruner", f"needs the fused evaluator, which cannot run {self.own_code[0]}")
        for key in ("hidden", "activation"):
            if is_own(self.body) and getattr(self, key) != getattr(ModelSettings, key):
                raise SettingError(key, "is for the body mlp. A body of your own takes its settings from options.")

    @property
    def own_code(self) -> tuple[str, ...]:
        return tuple(filter(is_own, (self.encoding, self.body)))
