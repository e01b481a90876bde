"""Seeded properties: what is written is read back, and anything else is read or refused, never a crash."""

import json
import random
import string
from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from safetensors.torch import save_file

from rlgames.errors import InputError
from rlgames.evaluation.history import Parent
from rlgames.evaluation.positions.problems import cube_problem, move_problems, read_problems
from rlgames.games import game_names, load_game
from rlgames.games.backgammon import GAME, Position
from rlgames.games.backgammon.dice import DICE
from rlgames.games.backgammon.formats.identifiers import counts_of, position_id, read_stakes, xgid, xgid_with_stakes
from rlgames.games.backgammon.formats.notation import move_text, read_move, steps_of
from rlgames.games.backgammon.moves import PASS
from rlgames.games.batch import moves_of
from rlgames.games.reading import read_situation
from rlgames.games.stakes import CENTRED, CUBES, LONGEST_MATCH, MINE, THEIRS, Stakes
from rlgames.models.checkpoint import read_checkpoint
from rlgames.models.tensor_files import read_tensors
from rlgames.search.cube.match_equities import match_equities
from tests import naive
from tests.support import (
    DATA,
    ROOT,
    played_positions,
    refused,
    rows,
)

ODD = '0123456789/-*(), :=+aBoOxX\0é²٣[]{}".'


def mutated(text, rng):
    letters = list(text)
    for _ in range(rng.randint(1, 3)):
        at = rng.randrange(len(letters) + 1)
        letters[at : at + rng.randint(0, 2)] = rng.choices(ODD, k=rng.randint(0, 2))
    return "".join(letters)


def legal_moves():
    rng = random.Random(0)
    for board, roll in zip(*played_positions(), strict=True):
        if (move := int(rng.choice(moves_of(GAME, board, roll)))) != PASS:
            yield board, roll, move, rng


def test_every_way_to_write_a_move_reads_back():
    for board, roll, move, rng in legal_moves():
        steps = [f"{source}{rng.choice('/-')}{target}" for source, target in steps_of(move)]
        rng.shuffle(steps)
        for text in (move_text(board, move), move_text(board, move).upper(), rng.choice([" ", ",", ", "]).join(steps)):
            assert read_move(board, roll, text) == move, (position_id(board), DICE[roll], text)


def test_a_damaged_move_is_legal_or_refused():
    refused = 0
    for board, roll, move, rng in legal_moves():
        try:
            assert read_move(board, roll, mutated(move_text(board, move), rng)) in moves_of(GAME, board, roll)
        except InputError:
            refused += 1
    assert refused > 500


def test_single_steps_are_accepted_exactly_when_the_naive_rules_allow_them():
    for board, roll, _, rng in legal_moves():
        high, low = DICE[roll].tolist()
        sources = [rng.choice(np.flatnonzero(board[1:26] > 0)) + 1 for _ in range(2)]
        text = " ".join(f"{source}/{max(source - die, 0)}" for source, die in zip(sources, (high, low), strict=True))
        own = [
            count - sources.count(point) + sum(s - d == point for s, d in zip(sources, (high, low), strict=True))
            for point, count in enumerate(counts_of(board)[0], 1)
        ]
        with suppress(InputError):
            read_move(board, roll, text)
            assert tuple(own) in {after[0] for after in naive.afterstates(*counts_of(board), (high, low))}, text


def test_a_damaged_identifier_is_a_possible_board_or_refused():
    rng, read = random.Random(1), 0
    for board in played_positions()[0]:
        for text in (position_id(board), position_id(board) + ":cAkAAAAAAAAA", xgid(board)):
            assert np.array_equal(Position.parse(f" {text} ").board, board)
            with suppress(InputError):
                found = Position.parse(mutated(text, rng))
                assert Position.parse(found.id) == Position.parse(found.xgid) == found
                read += 1
    assert read > 100


def test_many_ids_are_written_and_read_as_single_ones_are():
    rng, boards = random.Random(5), played_positions()[0]
    ids = GAME.many_ids.identify(boards)
    assert ids == list(map(position_id, boards))
    letters = string.ascii_letters + string.digits + "+/"
    texts = [*ids, *(mutated(text, rng) for text in ids), "A" * 14, "/" * 14]
    texts += [text[:at] + rng.choice(letters) + text[at + 1 :] for text in ids for at in rng.sample(range(14), 3)]
    for text, board, is_plain in zip(texts, *GAME.many_ids.parse(texts), strict=True):
        single = None
        with suppress(InputError):
            single = GAME.parse(text).state
        assert is_plain == (single is not None and position_id(single) == text), text
        assert not is_plain or board.tolist() == single.tolist()
    assert not load_game("hypergammon").many_ids.parse([position_id(GAME.start)])[1][0]


@pytest.mark.parametrize("name", [name for name in game_names() if "gammon" not in name])
def test_a_damaged_line_of_play_is_playable_or_refused(name):
    game, rng, read = load_game(name), random.Random(2), 0
    for _ in range(300):
        with suppress(InputError):
            assert len(moves_of(game, read_situation(game, mutated("1526", rng)).state, 0))
            read += 1
    assert 0 < read < 300


@pytest.mark.parametrize(("game", "name"), [("backgammon", "move_quality"), ("connect_four", "connect_four_solved")])
def test_a_damaged_position_file_is_graded_or_refused(tmp_path, game, name):
    rng, path, messages = random.Random(3), tmp_path / "rows.jsonl", []
    for line in (DATA / f"{name}.jsonl").read_text().splitlines()[:100]:
        path.write_text(mutated(line, rng))
        try:
            read_problems(load_game(game), path)
        except InputError as error:
            messages.append(str(error))
    assert len(messages) > 30
    assert all("line 1" in message for message in messages)


@pytest.mark.slow
def test_a_damaged_override_is_taken_or_refused(rlgames, monkeypatch):
    monkeypatch.setattr("rlgames.cli.commands._call", lambda *_: None)
    rng = random.Random(4)
    words = ["games=1e5", "model.hidden=[80,4]", "+eval.players.a.name=random", "experiment=champion", "trust=[a.py:B]"]
    statuses = [rlgames("train", mutated(rng.choice(words), rng).lstrip("-")).status for _ in range(40)]
    assert set(statuses) == {0, 2}


HUGE = st.sampled_from([10**20, -(10**20), 10**400, 1e308, float("nan"), float("inf")])
ANY_JSON = st.recursive(
    st.none() | st.booleans() | st.integers(-2, 30) | HUGE | st.text(max_size=4),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["name", "games", "x"]), inner),
    max_leaves=5,
)
ODD_TEXT = st.text(ODD, max_size=3) | st.text(max_size=2) | st.sampled_from(["9" * 20, "9" * 5000, "-1", "\n"])
XGID = "XGID=-b----E-C---eE---c-e----B-:1:1:1:31:2:3:0:7:10"


@st.composite
def damaged(draw, *texts):
    """One of the texts, with a few pieces replaced."""
    text = draw(st.sampled_from(texts))
    for _ in range(draw(st.integers(1, 2))):
        at = draw(st.integers(0, len(text)))
        text = text[:at] + draw(ODD_TEXT) + text[at + draw(st.integers(0, 2)) :]
    return text


def with_one_value_replaced(data, values):
    """Somewhere in nested lists and dictionaries."""
    key = data.draw(st.sampled_from(list(values) if isinstance(values, dict) else range(len(values))))
    goes_deeper = isinstance(values[key], dict | list) and values[key] and data.draw(st.booleans())
    changed = values.copy()
    changed[key] = with_one_value_replaced(data, values[key]) if goes_deeper else data.draw(ANY_JSON)
    return changed


@st.composite
def stakes(draw):
    cube = draw(st.sampled_from([int(each) for each in CUBES]))
    owner = CENTRED if cube == 1 else draw(st.sampled_from([MINE, THEIRS]))
    if draw(st.booleans()):
        return Stakes(cube, owner, jacoby=draw(st.booleans()))
    away = draw(st.tuples(*[st.integers(1, LONGEST_MATCH)] * 2))
    return Stakes(cube, owner, *away, crawford=cube == 1 and min(away) == 1 < max(away) and draw(st.booleans()))


@given(st.integers(0, 500), stakes(), st.none() | st.integers(0, 20), st.sampled_from(["{}", "Ann: {} \r\nScore 2-3"]))
def test_an_xgid_gives_back_its_board_roll_and_stakes(number, at, roll, pasted):
    board = played_positions()[0][number]
    text = pasted.format(xgid_with_stakes(board, at, roll))
    found = read_situation(GAME, text)
    assert (found.state.tolist(), found.chance, read_stakes(text).stakes) == (board.tolist(), roll, at)


@given(damaged(XGID, "4HPwATDgc/ABMA:cAkAAAAAAAAA", f"Position ID: 4HPwATDgc/ABMA Match ID: cAnlAAAAAAAA {XGID}"))
@example(XGID.replace(":1:1:1:", f":{'9' * 5000}:1:1:"))
@example(XGID.replace(":7:10", f":7:{'9' * 5000}"))
def test_any_pasted_text_is_a_possible_position_or_refused(text):
    with suppress(InputError):
        board, at = read_situation(GAME, text).state, read_stakes(text).stakes
        assert max(map(sum, counts_of(board))) <= 15
        assert at.cube in CUBES
        assert 0 <= min(at.away, at.opponent_away) <= max(at.away, at.opponent_away) <= LONGEST_MATCH


@given(damaged("8/5 6/5", "24/21/20", "bar/22* 6/off(2)"))
def test_any_typed_move_is_legal_or_refused(text):
    with suppress(InputError):
        assert read_move(GAME.start, 1, text) in moves_of(GAME, GAME.start, 1)


@given(damaged("4453", "4453 2", "4 4 5 3"))
def test_any_line_of_connect_four_is_playable_or_refused(text):
    game = load_game("connect_four")
    with suppress(InputError):
        assert len(moves_of(game, read_situation(game, text).state, 0))


@cache
def first_row(name):
    return rows(name)[0]


@pytest.mark.parametrize(("game", "name"), [("backgammon", "move_quality"), ("connect_four", "connect_four_solved")])
@given(st.data())
def test_a_graded_row_with_any_value_has_possible_losses_or_is_refused(game, name, data):
    with suppress(InputError):
        [problem] = move_problems(load_game(game), [with_one_value_replaced(data, first_row(name))])
        assert all(0 <= loss <= 6 for loss in problem.losses)


@given(st.data())
def test_a_cube_row_with_any_value_has_possible_equities_or_is_refused(data):
    row = {"position": XGID, "cube": 2, "away": [5, 4], "jacoby": False, "no_double": 0.5, "double_take": 0.6}
    with suppress(InputError):
        problem = cube_problem(GAME, with_one_value_replaced(data, row))
        assert np.isfinite(np.square([problem.no_double, problem.double_take], dtype=float)).all()


@pytest.mark.parametrize("digits", [400, 5000])
def test_a_huge_integer_in_a_graded_file_is_named_by_its_line(rlgames, digits):
    Path("rows.jsonl").write_text(f'{{"position": "{XGID}", "no_double": {"9" * digits}, "double_take": 1}}')
    assert "rows.jsonl, line 1" in refused(rlgames("grade", "positions=rows.jsonl"))


@cache
def stored_checkpoint():
    path = ROOT / "tests/stored/format_2_folders/finished/checkpoints/games-00000000400.safetensors"
    weights, records = read_tensors(path, "checkpoint")
    progress = {"games": 400, "cpu_seconds": 1.5, "parent": {"games": 1, "cpu_seconds": 1.0}}
    code = {"digest": None, "states": [GAME.start.tolist()], "answers": [[0.0] * 6]}
    return weights, records | {"config": {"init": "best"}, "progress": progress, "code": code}


@pytest.mark.parametrize("record", ["architecture", "game", "config", "progress", "code", "algorithm"])
@given(st.data())
def test_a_checkpoint_with_any_metadata_opens_or_is_refused(record, data):
    weights, records = stored_checkpoint()
    records = records | with_one_value_replaced(data, {record: records.get(record)})
    metadata = {name: json.dumps(each) for name, each in records.items()} | {"format": "rlgames.checkpoint"}
    save_file(weights, "mine.safetensors", metadata)
    with suppress(InputError):
        parent = Parent.of_checkpoint("digest", read_checkpoint("mine.safetensors")[1])
        assert parent.games is None or 0 <= parent.games < 2**63
        assert parent.cpu_seconds is None or np.isfinite(parent.cpu_seconds)


TABLE = """<met><pre-crawford-table type="explicit">
<row><me>0.5</me><me>0.7</me></row><row><me>0.3</me><me>0.5</me></row>
</pre-crawford-table><post-crawford-table><row><me>0.5</me><me>0.49</me></row></post-crawford-table></met>"""


@given(damaged(TABLE))
@example(TABLE)
@example(TABLE.replace("0.7", "nan"))
def test_any_match_equity_file_holds_chances_or_is_refused(text):
    Path("table.xml").write_text(text, "utf-8")
    try:
        table = match_equities("table.xml").table
    except InputError:
        assert text != TABLE
    else:
        assert ((table >= 0) & (table <= 1)).all()
