"""How λ and the learning rate follow the share of the budget that is spent."""

import math

from rlgames.training.settings import OptimSettings, TdSettings


def lam_at(settings: TdSettings, spent: float) -> float:
    if settings.lam_end is None:
        return settings.lam
    return settings.lam + (settings.lam_end - settings.lam) * spent


def learning_rate_at(settings: OptimSettings, spent: float) -> float:
    left = {"linear": 1 - spent, "cosine": (1 + math.cos(math.pi * spent)) / 2, "constant": 1.0}[settings.schedule]
    return settings.lr * (left + settings.final_fraction * (1 - left))
