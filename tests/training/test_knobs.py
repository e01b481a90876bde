"""Exploration, replay, starts, a fixed opponent and tags."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import rlgames as library
from rlgames import api
from rlgames.errors import InputError
from rlgames.evaluation.matches.starts import read_starts
from rlgames.games import load_game
from rlgames.games.backgammon import GAME, Position
from rlgames.games.options import Options
from rlgames.models.checkpoint import checkpoints_of, find_checkpoint
from rlgames.players import Pubeval, Random
from rlgames.training.learner import Learner
from tests.support import ROOT, TINY, full_disk, games_of, opened, result_of, self_play, train, turn_of, weights_in

RUN = (*TINY, "games=100", "checkpoint_every=20", "eval.opponents=[]")
BEAR_OFFS = ["27YBACAIAAAAAA", "73YLAAAf2wAACA"]


@pytest.fixture(autouse=True)
def _starts():
    Path("starts.txt").write_text("\n".join(BEAR_OFFS))


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    return weights_in(train(*RUN, f"out={tmp_path_factory.mktemp('runs')}/plain").folder)


@pytest.mark.slow
@pytest.mark.parametrize(
    "words",
    [
        "td.epsilon=0.1",
        "td.temperature=0.05",
        "td.replay=2",
        "td.starts=starts.txt",
        "td.opponent=pubeval",
        "optim.warm_up=0.9",
        "td.luck=true td.rivals=60 td.replay=3 td.reuse=2 td.starts=shipped:rare td.starts_share=0.5",
        "td.opponent.name=mcts td.opponent.simulations=2 td.epsilon=0.1 td.replay=3 td.starts=starts.txt td.luck=true",
    ],
)
def test_a_knob_changes_what_is_learnt_and_resumes_exactly(plain, words):
    train(*RUN, *words.split(), "out=whole")
    with full_disk("state.safetensors", games=60), pytest.raises(OSError, match="No space"):
        train(*RUN, *words.split(), "out=broken")
    assert checkpoints_of(Path("broken"))[-1].stem.endswith("40")
    api.resume("broken", quiet=True)
    assert weights_in("broken") == weights_in("whole") != plain


def test_epsilon_is_the_share_of_random_moves():
    played = library.self_play(library.load("novice"), 200, epsilon=0.3)
    counts = Options.of(GAME, played.states, played.events).counts
    chances = 0.3 * (1 - 1 / counts)  # a random move may be the best one
    assert played.explored.sum() == pytest.approx(chances.sum(), abs=4 * (chances * (1 - chances)).sum() ** 0.5)
    assert np.array_equal(played.explored, (played.afterstates != played.best_afterstates).any(axis=1))


def test_temperature_chooses_by_the_softmax_of_the_equities():
    game = load_game("tic_tac_toe")
    library.save(library.new_model(game=game, seed=0, hidden=[8]), "net")
    network, options = library.load("net"), Options.of(game, game.start[None].copy(), np.zeros(1, int))
    odds = np.exp(network.after_equity(options.afterstates) / 0.02)
    played = library.self_play(network, 5000, temperature=0.02)
    counts = np.bincount(played.moves[played.turn == 0], minlength=10)[1:]
    assert odds.max() > 3 * odds.min()
    assert stats.chisquare(counts, 5000 * odds / odds.sum()).pvalue > 0.001


def test_before_an_exploring_move_the_target_is_the_best_reply_whatever_follows():
    network = library.load("novice")
    played = games_of(GAME, 0, range(5), epsilon=0.3).play(network)
    samples, rows = self_play(network.evaluator, 0, range(5), 1.0, epsilon=0.3), np.flatnonzero(~played.done)
    cut = rows[played.explored[rows + 1]]
    replies = network.best(played.states[cut + 1], played.events[cut + 1]).outcomes
    assert len(cut) > 20
    np.testing.assert_allclose(samples.targets[played.explored[rows + 1]], replies[:, ::-1], atol=1e-5)


def test_replay_adds_as_many_samples_from_only_the_kept_rounds(monkeypatch):
    seen, descend = [], Learner.descend

    def watched(learner, samples, *more):
        seen.append([board.tobytes() + target.tobytes() for board, target in zip(*samples.values(), strict=True)])
        return descend(learner, samples, *more)

    monkeypatch.setattr(Learner, "descend", watched)
    train(*RUN[1:], "init=novice", "td.replay=2")
    rounds = [seen[1], seen[2][: len(seen[2]) // 2 + 200], *(each[: len(each) // 2] for each in seen[3:])]
    replayed = set(seen[5][len(seen[5]) // 2 :])
    shared = [len(replayed & set(each)) for each in rounds]  # the last few boards of two games can be the same
    assert [count > 10 for count in shared] == [False, False, True, True, False]


def test_reuse_is_the_number_of_replayed_samples_for_each_new_one(monkeypatch):
    sizes, descend = [], Learner.descend

    def watched(learner, samples, *more):
        sizes.append(len(samples["targets"]))
        return descend(learner, samples, *more)

    monkeypatch.setattr(Learner, "descend", watched)
    frozen = (*RUN[1:], "init=novice", "optim.lr=1e-12")
    train(*frozen)
    plain = sizes[-1]
    train(*frozen, "td.replay=4", "td.reuse=2")
    assert sizes[-1] == 3 * plain


def test_a_share_of_the_games_starts_from_the_shipped_positions():
    starts = read_starts(GAME, "shipped:rare", "td.starts")
    states = games_of(GAME, 0, range(1), starts=starts, starts_share=0.2).self_play.deal(range(5000)).states
    unusual = states[(states != GAME.start).any(axis=1)]
    assert len(starts) == 14_000
    assert len(unusual) == pytest.approx(1000, abs=4 * 800**0.5)
    assert {state.tobytes() for state in unusual} <= {state.tobytes() for state in starts}
    assert len(np.unique(unusual, axis=0)) > 0.9 * len(unusual)


@pytest.mark.parametrize(
    ("game", "name", "others"), [("backgammon", "common", ", or shipped:rare"), ("hypergammon_1", "rare", "")]
)
def test_unknown_shipped_starts_are_refused(game, name, others):
    with pytest.raises(InputError, match=rf"ships no `{name}` for {game}. Give a file of starts{others}\.$"):
        read_starts(load_game(game), f"shipped:{name}", "td.starts")


def test_games_start_from_the_files_positions_and_may_open_with_a_double():
    starts = read_starts(GAME, "starts.txt", "td.starts")
    played = games_of(GAME, 0, range(300), starts=starts).play(library.load("novice"))
    first = played.turn == 0
    assert {Position.of_board(state).id for state in played.states[first]} == set(BEAR_OFFS)
    assert (played.dice[first, 0] == played.dice[first, 1]).any()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_of_starts_as_people_save_it(encoding):
    xgid, row = Position.parse(BEAR_OFFS[1]).xgid, json.dumps({"position": BEAR_OFFS[0], "class": "#1"})
    text = f"# Bär\r\n\r\nPosition ID: {BEAR_OFFS[0]}  # a race\r\n {xgid}\r\n{row}"
    Path("saved.txt").write_bytes(text.encode(encoding))
    assert np.array_equal(
        read_starts(GAME, "saved.txt", "td.starts"), read_starts(GAME, "starts.txt", "td.starts")[[0, 1, 0]]
    )
    assert len(read_starts(load_game("connect_four"), ROOT / "tests/data/connect_four_solved.jsonl", "")) > 10


@pytest.mark.parametrize(
    ("text", "cause"),
    [("27YBACAIAAAAAA\nnonsense", "line 2"), ("AQAAAAAAAAAAAA", "already over"), ("# none", "holds no positions")],
)
def test_a_bad_file_of_starts_is_refused(text, cause):
    Path("starts.txt").write_text(text)
    with pytest.raises(InputError, match=cause):
        train(*RUN, "td.starts=starts.txt")
    assert not Path("runs").exists()


def test_a_resumed_run_keeps_its_starts_and_its_opponents_weights():
    shutil.copy(find_checkpoint("novice"), "rival")
    train(
        *RUN, "games=20", "td.starts=starts.txt", "td.opponent.name=network", "td.opponent.checkpoint=rival", "out=run"
    )
    api.resume("run", quiet=True)
    shutil.copy(find_checkpoint("best"), "rival")
    with pytest.raises(InputError, match=r"td\.opponent: its file has changed"):
        api.resume("run", quiet=True)
    Path("starts.txt").write_text(BEAR_OFFS[0])
    with pytest.raises(InputError, match=r"td\.starts: its file has changed"):
        api.resume("run", quiet=True)


def test_a_fixed_opponent_takes_each_seat_in_turn_and_only_the_learners_moves_are_samples():
    network, games = library.load("novice"), games_of(GAME, 0, range(3, 9), opponent=Pubeval())
    played = games.play(network)
    theirs = played.by_opponent
    assert np.array_equal(theirs, (played.game + played.turn) % 2 == 1)
    assert np.array_equal(played.moves[theirs], opened(Pubeval()).choose(turn_of(played.states, played.events))[theirs])
    samples, ours = self_play(network.evaluator, 0, range(3, 9), 1.0, opponent=Pubeval()), ~theirs & ~played.done
    assert np.array_equal(samples.after, played.afterstates[ours])
    assert np.array_equal(GAME.outcomes.equity(samples.targets), played.points[ours])


def test_against_a_random_opponent_the_values_are_those_against_it():
    td, periodic = api.TdSettings(opponent=Random(), epsilon=0.1), api.EvalSettings(opponents=())
    trained = api.train(api.TrainSettings(game="tic_tac_toe", games=6000, td=td, eval=periodic), quiet=True)
    network = library.load(trained.checkpoint)
    assert network.game.outcomes.equity(network.best([network.game.start], [0]).outcomes)[0] > 0.8  # a draw otherwise


@pytest.mark.slow
def test_a_tag_names_the_folder_and_the_group():
    run = (*TINY, "games=20", "td.schedule=linear")
    for words in (("tag=fast, λ/2", "td.lam=0.1"), ("tag=slow", "td.lam=0.2"), ("tag=slow", "td.lam=0.3"), ()):
        train(*run, *words)
    (folder,) = Path("runs/train").glob("*_fast-λ-2")
    assert result_of(folder)["tag"] == "fast, λ/2"
    groups = api.report(api.ReportSettings(folders=["runs/train"]), quiet=True).table["group"]
    assert set(groups) == {"fast, λ/2", "slow td.lam=0.2", "slow td.lam=0.3", "td.lam=0.7"}
