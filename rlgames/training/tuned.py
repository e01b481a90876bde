"""The optimiser settings that a run gets where its user gives none. What suits one choice wrecks another.

Each row was tuned over 20,000 games with the default network: see experiments/learning.
"""

from dataclasses import dataclass, replace

from rlgames.own_code import is_own


@dataclass(frozen=True)
class Tuned:
    lr: float
    batch_size: int
    weight_decay: float
    clip: float = 0.0


_ANY_CLASS = "class"
_BY_OPTIMISER = {
    "soap": Tuned(lr=0.005, batch_size=3072, weight_decay=0.03),
    "adam": Tuned(lr=0.003, batch_size=512, weight_decay=0.03),
    # Squared ReLUs start nearly flat and grow steep. Unclipped, a rate that gets SGD going later throws it off.
    "sgd": Tuned(lr=0.3, batch_size=128, weight_decay=1e-5, clip=0.5),
    _ANY_CLASS: Tuned(lr=0.001, batch_size=256, weight_decay=0.03),  # a class is not given the weight decay
}
_WITH_SIGMOIDS = {  # whose slope is at most a quarter
    "soap": replace(_BY_OPTIMISER["soap"], lr=0.02, batch_size=1024),
    "adam": replace(_BY_OPTIMISER["adam"], lr=0.01, batch_size=256),
    "sgd": replace(_BY_OPTIMISER["sgd"], batch_size=32, clip=0.0),
    _ANY_CLASS: replace(_BY_OPTIMISER[_ANY_CLASS], lr=0.004),
}
FOR_TRACES = Tuned(lr=0.1, batch_size=1, weight_decay=0.0)


def tuned_for(optimiser: str, activation: str | None = None) -> Tuned:
    row = _ANY_CLASS if is_own(optimiser) else optimiser
    return (_WITH_SIGMOIDS if activation == "sigmoid" else _BY_OPTIMISER)[row]
