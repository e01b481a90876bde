"""What a network is made of. A checkpoint stores these names."""

from dataclasses import dataclass
from typing import Annotated, Literal

from rlgames.settings import Between, SettingError, Settings

MAX_LAYERS = 16


@dataclass(frozen=True)
class ModelSettings(Settings):
    encoding: Literal["tesauro"] = "tesauro"
    body: Literal["mlp"] = "mlp"
    head: Literal["softmax"] = "softmax"
    hidden: tuple[Annotated[int, Between(1, 8192)], ...] = (128, 64, 64)
    activation: Literal["relu", "sigmoid", "tanh"] = "relu"

    def check(self) -> None:
        if not 1 <= len(self.hidden) <= MAX_LAYERS:
            raise SettingError("hidden", f"needs from 1 to {MAX_LAYERS} layers, not {len(self.hidden)}")
