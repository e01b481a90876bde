import numpy as np
import pytest

from rlgames.games import load_game
from rlgames.games.batch import batch, sample_afterstates, successors
from rlgames.games.symmetry import action_sources


@pytest.mark.parametrize("name", ["tic_tac_toe", "connect_four"])
def test_symmetries_keep_the_game(name):
    game = load_game(name)
    positions = batch(game).positions_after(sample_afterstates(game))[::7]
    assert len({symmetry(positions).tobytes() for symmetry in game.symmetries} - {positions.tobytes()}) in (1, 7)
    for symmetry in game.symmetries:
        for state, image in zip(positions, symmetry(positions), strict=True):
            ours, theirs = (np.array([after for _, after in successors(game, each, 0)]) for each in (state, image))
            assert sorted(symmetry(ours).tolist()) == sorted(theirs.tolist())
            assert sorted(batch(game).results(ours)) == sorted(batch(game).results(theirs))


def test_mirrored_samples_get_mirrored_policies():
    assert action_sources(load_game("connect_four")).tolist() == [[6, 5, 4, 3, 2, 1, 0], [0, 1, 2, 3, 4, 5, 6]]
    game = load_game("tic_tac_toe")
    for symmetry, sources in zip(game.symmetries, action_sources(game), strict=False):
        for cell in range(9):
            image = symmetry(np.array([[0, 2 << sources[cell]]]))
            assert image[0, 1] == 2 << cell
