import numpy as np
import pytest

from rlgames.errors import InputError
from rlgames.games import load_game
from rlgames.games.backgammon import GAME, Position
from rlgames.games.backgammon.dice import ROLL_PROBABILITY, roll_of
from rlgames.games.stakes import Offer, Stakes
from rlgames.models.evaluator import QUICK
from rlgames.players import Lookahead, Mcts, Network, Player, Pubeval, Random, Rollout
from rlgames.players.loaded import LoadedPlayers
from rlgames.search.analysis import Analysis
from rlgames.search.cube.match_equities import match_equities
from rlgames.search.cube.model import AtStakes
from rlgames.search.rollout import Rollouts
from rlgames.search.trials import Trials, trial_events
from tests.search.test_lookahead import OPENING, frozen
from tests.support import (
    OWN_PIG,
    equity,
    flipped,
    opened,
    played_positions,
    position,
    rows,
    turn_of,
    untrained,
    win_chance,
)

LATER = played_positions()[0][40]
PLAIN = {"window": None, "tolerance": 0, "searched_turns": 0}
SOME = turn_of(*(column[3:120:3] for column in played_positions()))


def trials_of(player, turn=OPENING):
    return [ranked.figures["trials"] for ranked in opened(player).rank(turn)]


def test_the_first_two_rolls_are_stratified():
    first, second = (trial_events(GAME, np.full(1296, 77), np.arange(1296), turn) for turn in range(2))
    for rolls in (first[:36], second[36:72]):
        np.testing.assert_allclose(np.bincount(rolls) / 36, ROLL_PROBABILITY)
    np.testing.assert_allclose(np.bincount(21 * first + second) / 1296, np.outer(*[ROLL_PROBABILITY] * 2).ravel())


@pytest.mark.parametrize("evaluator", ["fused", "torch"])
@pytest.mark.parametrize(("truncate", "trials", "luck"), [(1, 36, False), (2, 1296, False), (1, 5, True)])
def test_short_rollouts_equal_look_ahead(evaluator, truncate, trials, luck):
    sampled = opened(Rollout("novice", 3, trials, truncate, luck, None, **PLAIN), evaluator=evaluator).rank(OPENING)
    exact = opened(Lookahead("novice", truncate, 3)).rank(OPENING)
    assert [ranked.move for ranked in sampled] == [ranked.move for ranked in exact]
    np.testing.assert_allclose(*([r.figures["outcomes"] for r in ranking] for ranking in (sampled, exact)), atol=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize(("luck", "trials"), [(False, 1296), (True, 72)])
def test_rollouts_agree_with_the_bear_off_databases(luck, trials):
    """The slack is for the network's imperfect play, which rollouts measure faithfully."""
    rollouts, errors = Trials(frozen("best").pruned(QUICK), luck=luck), []
    for key, row in enumerate(rows("bearoff")):
        after = np.repeat(flipped(Position.parse(row["position"]).board[None]), trials, axis=0)
        wins = 1 - win_chance(rollouts.play(after, np.full(trials, key), np.arange(trials))[0])
        errors.append(wins.mean() - row["win"])
        assert abs(errors[-1]) < 4 * wins.std() / np.sqrt(trials) + 0.03, row
    assert abs(np.mean(errors)) < 0.002
    assert np.mean(np.abs(errors)) < 0.01


def test_standard_errors_match_the_scatter_over_seeds():
    agent = opened(Rollout("novice", 1, 50, None, False))
    figures = [agent.rank(turn_of(GAME.start, 0, seed))[0].figures for seed in range(150)]
    scatter = np.std([each["equity"] for each in figures])
    assert np.mean([each["standard_error"] for each in figures]) == pytest.approx(scatter, rel=0.2)


def test_candidates_that_are_clearly_behind_are_dropped():
    def trials(drop):
        return trials_of(Rollout("best", 16, 360, 3, False, drop, **PLAIN))

    assert trials(None) == [360] * 16
    assert trials(3.0) == sorted(trials(3.0), reverse=True)
    assert (trials(3.0)[0], trials(3.0)[-1]) == (360, 72)


def test_rollout_errors_hold_for_part_of_a_cycle():
    turn = turn_of(np.tile(GAME.start, (400, 1)), np.full(400, roll_of((3, 1))))
    analysis = opened(Rollout(candidates=1, trials=12, truncate=2, luck=False)).analyse(turn, None, choice_only=False)
    means, errors = equity(analysis.outcomes[analysis.starts[:-1]]), analysis.errors[analysis.starts[:-1]]
    assert 0.7 < means.std() / np.sqrt(np.mean(errors**2)) < 1.1


def test_outcomes_are_probabilities_even_when_luck_overshoots():
    for seed in range(10):
        ranking = opened(Rollout(candidates=3, trials=2, truncate=None)).rank(turn_of(GAME.start, seed=seed))
        outcomes = np.array([figures["outcomes"] for _, figures in ranking])
        assert outcomes.min() >= 0
        np.testing.assert_allclose(outcomes.sum(axis=1), 1)


@pytest.mark.slow
def test_without_dice_a_rollout_is_one_game():
    player = Rollout(untrained("connect_four"), 5, **PLAIN)
    ranking = opened(player, "connect_four").rank(turn_of(load_game("connect_four").start))
    assert [figures["trials"] for _, figures in ranking] == [1] * 5 + [0] * 2
    assert not any("standard_error" in figures for _, figures in ranking)


@pytest.mark.parametrize("drop", [None, 0.1])
def test_a_rollouts_loss_has_the_error_of_the_paired_difference(drop):
    trials, key = Trials(frozen("novice"), 3), np.array([5])
    analysis = Analysis.at_zero_plies(trials.evaluator, OPENING.states, OPENING.chances)
    Rollouts(trials, 144, drop).refine(analysis, np.arange(3), key, choice_only=False)
    first, *others = analysis.order()[:3]
    found = [
        equity(trials.play(np.tile(each, (144, 1)), key.repeat(144), np.arange(144))[0]) for each in analysis.after[:3]
    ]
    assert np.isnan(analysis.loss_errors[[first, 3]]).all()
    assert analysis.trials[others].tolist() == [144, 144 if drop is None else 72]
    for other in others:
        played = analysis.trials[other]
        covariance = np.cov(found[first][:played], found[other][:played])
        expected = found[first].var(ddof=1) / 144 + covariance[1, 1] / played - 2 * covariance[0, 1] / 144
        assert analysis.loss_errors[other] == pytest.approx(expected**0.5, rel=1e-4)


@pytest.mark.parametrize("truncate", [Rollout.truncate, 11])
def test_an_analysis_knows_the_second_moves_loss_even_if_that_is_far_behind(truncate):
    first, second, third = opened(Rollout(truncate=truncate)).rank(OPENING)[:3]
    assert second.figures["loss"] > Rollout.window
    assert second.figures["trials"] == first.figures["trials"] == Rollout.trials
    assert second.figures["loss_error"] < 0.005
    assert third.figures["trials"] == 0


def test_only_moves_that_pass_every_filter_get_trials():
    found = opened(Rollout("novice", 8, 2, window=0.21)).analyse(SOME, None, choice_only=True)
    searches = [opened(Lookahead("novice", plies, 8)).analyse(SOME, None, False).equities for plies in range(3)]
    for start, stop in zip(found.starts, found.starts[1:], strict=False):
        left = np.arange(start, min(start + 8, stop))
        for equities, window in zip(searches, (0.21, 0.07, 0.03), strict=True):
            left = left[equities[left] >= equities[left].max() - window]
        assert (start + np.flatnonzero(found.trials[start:stop])).tolist() == (left.tolist() if len(left) > 1 else [])
    assert set(found.plies[found.trials == 0]) == {0, 1, 2}


@pytest.mark.parametrize("truncate", [0, 1, 2])
def test_nothing_looks_further_ahead_than_a_trial(truncate):
    def analysis(searched_turns):
        player = Rollout("novice", 3, 36, truncate, searched_turns=searched_turns)
        return opened(player).analyse(SOME, None, choice_only=True)

    assert analysis(0).plies.max() == truncate
    assert np.array_equal(analysis(2).outcomes, analysis(max(truncate - 1, 0)).outcomes)


def test_moves_that_are_worth_the_same_get_few_trials():
    won = turn_of(position({6: 2, 5: 2, 4: 1}, {13: 5, 12: 5, 11: 4}).board, roll_of((2, 1)))
    agents = [opened(Rollout(candidates=2, tolerance=tolerance)) for tolerance in (Rollout.tolerance, 0)]
    for agent in agents:
        agent.choose(won)
    assert [agent.simulations for agent in agents] == [2 * 72, 2 * Rollout.trials]


@pytest.mark.parametrize("stakes", [None, Stakes()])
def test_sharing_the_first_turns_changes_no_trial(stakes):
    player = Rollout("novice", 2, 3, 4, searched_turns=2)
    loaded = LoadedPlayers.prepare(GAME, [player]).with_cube(match_equities("computed"))
    searcher, model = Lookahead("novice", 1, 3).open(loaded), loaded.cube_model(loaded.evaluators["novice"])

    def play(numbers):
        trials = Trials(loaded.evaluators["novice"], 4, True, searcher=searcher.choose, searched_turns=2)
        at = stakes and AtStakes(model, stakes.rows(len(numbers)))
        return trials.play(np.tile(LATER, (len(numbers), 1)), np.full(len(numbers), 9), numbers, at)[0]

    together, leaves = play(np.arange(72)), searcher.leaves
    np.testing.assert_array_equal(together, np.concatenate([play(np.array([number])) for number in range(72)]))
    assert leaves < 0.7 * (searcher.leaves - leaves)


def test_a_searched_turn_is_played_by_look_ahead():
    evaluator, agent = frozen("novice"), opened(Lookahead("novice", 1, 3))
    after, numbers = flipped(SOME.states), np.zeros(len(SOME.keys), np.int64)
    turn = SOME._replace(chances=trial_events(GAME, SOME.keys, numbers, 0))
    decided = agent.decide(turn)
    expected = evaluator.outcomes(decided.options.afterstates[decided.options.rows(decided.choices)])[:, ::-1]
    found = Trials(evaluator, 1, searcher=agent.choose, searched_turns=1).play(after, SOME.keys, numbers)[0]
    np.testing.assert_array_equal(found, expected)
    assert not np.array_equal(found, Trials(evaluator, 1).play(after, SOME.keys, numbers)[0])


def test_a_base_is_rolled_out_with_no_network_unless_a_key_asks_for_one():
    alone = Rollout(base="pubeval")
    assert (alone.checkpoints, alone.truncate, alone.luck, alone.label) == ((), None, False, "rollout base=pubeval")
    assert Player.from_dict(alone.to_dict()) == alone
    assert Rollout(base="pubeval", luck=True).checkpoints == ("best",)
    assert Rollout(base=Lookahead("novice", 1)).checkpoints == ("novice",)
    with pytest.raises(InputError, match="filter_plies: the filter needs a `window`"):
        Rollout(base="pubeval", filter_plies=1)


def test_a_base_names_the_candidates_and_only_those_get_values():
    agent = opened(Rollout(candidates=3, trials=4, base=Pubeval()))
    ranking = agent.rank(OPENING)
    assert {move for move, _ in ranking[:3]} == {move for move, _ in opened(Pubeval()).rank(OPENING)[:3]}
    assert [figures for _, figures in ranking[3:]] == [{"trials": 0}] * 13
    assert agent.leaves == 0
    assert trials_of(Rollout(candidates=3, trials=2, base=Random())) == [2] * 16  # it ranks none


@pytest.mark.parametrize("luck", [False, True])
def test_trials_measure_the_play_of_their_base(luck):
    """The mover has one roll to bear both checkers off, and with some rolls a random move fails to."""
    race = turn_of(position({5: 1, 2: 1}, {1: 1}).board)
    values = {}
    for base in (Random(), Network()):
        player = Rollout(trials=2000, truncate=None, luck=luck, base=base)
        values[base.name] = win_chance(opened(player).position_outcomes(race))[0]
    assert values["network"] == pytest.approx(19 / 36, abs=0.005)
    assert values["random"] < values["network"] - 0.05


def test_each_trial_has_random_numbers_of_its_own_also_without_dice():
    game = load_game("tic_tac_toe")
    value = opened(Rollout(trials=4000, base=Random()), game).position_outcomes(turn_of(game.start))[0]
    np.testing.assert_allclose(value, [737 / 1260, 160 / 1260, 363 / 1260], atol=0.03)


@pytest.mark.slow
def test_any_player_can_be_a_base():
    late = turn_of(position({6: 1, 4: 2, 2: 1}, {5: 2, 3: 1}).board, roll_of((2, 1)))
    for base in (Mcts(simulations=5), Lookahead(plies=1), Rollout(trials=1), "tests.own:any_move"):
        assert trials_of(Rollout(trials=3, base=base), late)[:2] == [3, 3]
    pig = load_game(OWN_PIG)
    assert opened(Rollout(base=Random()), pig).rank(turn_of(pig.start, 3))[1].figures["loss_error"] > 0


def test_without_a_network_a_rollout_knows_no_cube():
    player = Rollout(trials=4, base=Pubeval())
    loaded = LoadedPlayers.prepare(GAME, [player]).with_cube(match_equities("computed"))
    agent, offer = player.open(loaded), Offer(OPENING.states, Stakes().rows(), OPENING.keys)
    assert "knows no cube" in player.cube_notice(loaded)
    assert agent.choose(OPENING, offer.stakes) == agent.choose(OPENING)
    assert (agent.doubles(offer)[0], agent.takes(offer)[0]) == (False, True)


@pytest.mark.parametrize("keys", [{}, {"luck": True}, {"window": 0.16}])
def test_with_one_candidate_a_rollout_plays_as_its_base(keys):
    for base in (Pubeval(), Random()):
        assert np.array_equal(opened(Rollout(candidates=1, base=base, **keys)).choose(SOME), opened(base).choose(SOME))


def test_a_users_base_gets_all_its_trials_without_dice_and_plays_the_games_for_labels():
    player, game = Rollout(trials=5, base="tests.own:any_move"), load_game("tic_tac_toe")
    assert opened(player, game).rank(turn_of(game.start))[0].figures["trials"] == 5
    assert player.stand_in == player.base


def test_a_checkpoint_that_no_step_would_use_is_refused():
    with pytest.raises(InputError, match="checkpoint: this base is rolled out with no network"):
        Rollout("novice", base="pubeval")
