"""The defaults of the commands that judge players, where they follow from other keys."""

from dataclasses import replace

import pytest

from rlgames import api
from rlgames.errors import InputError
from rlgames.players import Mcts, Network, Pubeval, Random

CASES = [
    (api.EvaluateSettings, {}, {"opponent": Pubeval(), "games": 10_000, "matches": None, "cube": False}),
    (api.EvaluateSettings, {"game": "tic_tac_toe"}, {"opponent": Random()}),
    (api.EvaluateSettings, {"jacoby": True}, {"cube": True}),
    (api.EvaluateSettings, {"match_length": 5}, {"cube": True, "matches": 1000}),
    (api.EvaluateSettings, {"half_width": 0.1}, {"games": 10_000_000}),
    (api.EvaluateSettings, {"half_width": 0.1, "games": 10_000}, {"games": 10_000}),
    (api.EvaluateSettings, {"better_by": 0.1, "export": "a.mat"}, {"games": 100_000}),
    (api.EvaluateSettings, {"better_by": 0.1, "match_length": 3, "export": "a.mat"}, {"matches": 1000}),
    (api.CompareSettings, {"trials": [9]}, {"plies": ()}),
    (api.CompareSettings, {"trials": [9], "plies": [0, 2]}, {"plies": (0, 2)}),
    (api.PlaySettings, {"seed": 1}, {"opponent": Network()}),
    (api.PlaySettings, {"seed": 1, "game": "connect_four"}, {"opponent": Mcts()}),
]


@pytest.mark.parametrize(("schema", "given", "follows"), CASES)
def test_what_follows_from_a_key_does_so_in_a_copy_too_and_only_once(schema, given, follows):
    settings = schema(**given)
    assert {key: getattr(settings, key) for key in follows} == follows
    assert replace(schema(), **given) == settings == schema.from_dict(settings.to_dict())


def test_a_copy_drops_what_followed_from_a_key_that_it_changes():
    assert replace(api.EvaluateSettings(match_length=5), match_length=None) == api.EvaluateSettings()


@pytest.mark.parametrize(
    ("given", "cause"),
    [({"jacoby": True, "cube": False}, "must be true"), ({"match_length": 3, "games": 10_000}, "counted in matches")],
)
def test_a_given_default_that_cannot_hold_is_refused(given, cause):
    with pytest.raises(InputError, match=cause):
        api.EvaluateSettings(**given)
