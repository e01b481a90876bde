import numpy as np
import pytest

import rlgames
from rlgames.players import Lookahead, Rollout


@pytest.mark.parametrize("search", [{"plies": 1}, {"trials": 2, "truncate": 2}])
def test_a_search_is_pruned_by_a_policy_only_if_it_asks_for_that(search):
    module, played = rlgames.new_model(hidden=[8], policy=True, pruner=8), rlgames.self_play("pubeval", 1)
    module.pruner.layers[-1].weight.data *= 1000  # a sharp policy, which has nothing to do with the outcomes
    kind = Lookahead if "plies" in search else Rollout

    def equities(prune):
        player = kind(module, **search, prune=prune, window=1.0)
        return rlgames.decide(player, played.states[:6], events=played.events[:6]).equities

    np.testing.assert_array_equal(equities(None), equities(False))
    assert not np.allclose(equities(None), equities(True), equal_nan=True)
