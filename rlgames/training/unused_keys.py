"""The training keys that other keys leave without an effect. A new run refuses them, and a report leaves them out."""

from collections.abc import Iterator, Mapping
from typing import Any

from rlgames.settings import flatten, plain_value

STUDENT = "student"  # as the checkpoint of a teacher or of `eval.judge`: the run's own network
LAMBDA = ("td.lam", "td.schedule", "td.final_fraction")
OF_RETURNS = (*LAMBDA, "td.luck")
OF_GAMES = (*OF_RETURNS, "td.epsilon", "td.temperature", "td.random_turns", "td.starts", "td.opponent")
OF_LUCK = ("td.luck", "td.rivals", "eval.luck", "eval.judge")
_TEACHERS_WITH_VALUES = ("network", "lookahead", "rollout", "perfect")


def unused_keys(values: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    """Each such key, with the cause."""
    if values["td.target"] == "one_roll":
        yield from ((key, "td.target=one_roll has no λ") for key in LAMBDA)
    for group in ("td", "optim"):
        if values[f"{group}.schedule"] == "constant":
            yield f"{group}.final_fraction", f"is for a schedule that falls, and {group}.schedule is constant"
    if values["alphazero.root"] == "puct":
        yield "alphazero.value_scale", "is for root=gumbel"
    elif values["alphazero.simulations"] in (1, 2):
        yield "alphazero.exploration", "acts below the root, which root=gumbel reaches only with over 2 simulations"
    if values["algorithm"] == "distill":
        yield from _of_distill(flatten({key: plain_value(value) for key, value in values.items()}))
    if values["algorithm"] == "cube":
        yield "optim.equity_weight", "is for the loss of the outcomes, which algorithm=cube does not learn"
        yield "grow", "algorithm=cube leaves the network as it is. Grow it first, and learn its cube last"
        yield "td.symmetries", "algorithm=cube takes no mirror images"


def _of_distill(keys: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    if keys["distill.labels"]:
        yield from ((key, "distill.labels takes the place of games") for key in (*OF_GAMES, "td.replay", "td.reuse"))
    elif keys.get("distill.teacher.name") not in _TEACHERS_WITH_VALUES:
        if keys["model.policy"]:
            yield "distill.temperature", "is for equities, and this teacher gives none"
    elif keys.get("distill.teacher.checkpoint") != STUDENT and not _has_base(keys):
        yield from ((key, "is for λ-returns, and this teacher gives the outcomes itself") for key in OF_RETURNS)


def _has_base(keys: Mapping[str, Any]) -> bool:
    """Such a rollout may have no network, and then it only chooses."""
    return any(key.startswith("distill.teacher.base") and value for key, value in keys.items())
