"""Read a match in the Smart Game Format (.sgf), as GNU Backgammon saves it, without replaying a move.

Each game is a list of nodes, and a node has properties such as `W[31hefe]`: White's roll, and a pair of letters for
each step. The letters a to x are White's points 1 to 24, y is the bar, and z is off. White is side 0.
"""

import re
from collections import Counter
from collections.abc import Iterable
from typing import TypeAlias

from sgfmill import sgf_grammar

from rlgames.errors import InputError
from rlgames.games.backgammon.board import BAR, OFF
from rlgames.games.backgammon.formats.pasted import excerpt
from rlgames.games.backgammon.formats.transcript import GameTranscript, Kind, NotAMatch, SetUp, Transcript, roll_text
from rlgames.games.stakes import CENTRED, MINE, THEIRS

_Node: TypeAlias = dict[str, list[bytes]]

_BACKGAMMON = "6"  # the format's number for the game
_SIDES = "W", "B"
_CUBE_ACTIONS = {"double": Kind.DOUBLE, "take": Kind.TAKE, "drop": Kind.PASS}
_OWNERS = {"c": CENTRED, "w": MINE, "b": THEIRS}
_VARIATIONS = {"nackgammon", "hypergammon1", "hypergammon2", "hypergammon3"}
_COMMENTS = {"EV": "Event", "RO": "Round", "PC": "Site", "DT": "Date", "AN": "Annotator", "GC": "Comment"}
_MOVE = re.compile(r"([1-6]{2})((?:[a-y][a-z]){0,4})")
_RESULT = re.compile(r"([WB])\+(\d{0,9})")
_START = re.compile(r"\s*\(\s*;")


def is_sgf(text: str) -> bool:
    return bool(_START.match(text))


def read_sgf(text: str) -> Transcript:
    try:
        trees = sgf_grammar.parse_sgf_collection(text.encode(errors="replace"))
    except ValueError:
        raise InputError("it is an .sgf file that is cut short or damaged") from None
    first = trees[0].sequence[0]
    if _value(first, "GM") != _BACKGAMMON:
        raise NotAMatch("it is an .sgf file of another game than backgammon")
    comments = [f"{label}: {_value(first, key)}" for key, label in _COMMENTS.items() if key in first]
    match = Transcript(_numbers(first).get("length", 0), _tags(first), comments)
    for number, tree in enumerate(trees, 1):
        root, numbers = tree.sequence[0], _numbers(tree.sequence[0])
        names = _value(root, "PW") or "White", _value(root, "PB") or "Black"
        game = GameTranscript(number, names, (numbers.get("ws", 0), numbers.get("bs", 0)), has_lines=False)
        if (numbers.get("length", 0), _tags(root)) != (match.length, match.tags):
            raise game.error("its length or its rules are not those of game 1. Save it in a file of its own")
        game.is_crawford = "crawfordgame" in _rules(root) if match.tags else None
        _add_actions(game, list(sgf_grammar.main_sequence_iter(tree)))
        match.games.append(game)
    match.tags["site"] = _value(first, "PC")
    return match


def _values(node: _Node, key: str) -> list[str]:
    return [sgf_grammar.simpletext_value(each).decode(errors="replace").strip() for each in node.get(key, [])]


def _value(node: _Node, key: str) -> str:
    return next(iter(_values(node, key)), "")


def _numbers(root: _Node) -> dict[str, int]:
    """The match's `length`, and the scores `ws` and `bs`."""
    pairs = (re.fullmatch(r"(\w+):([0-9]{1,9})", each) for each in _values(root, "MI"))
    return {pair[1].lower(): int(pair[2]) for pair in pairs if pair}


def _rules(root: _Node) -> set[str]:
    return set(_value(root, "RU").lower().split(":"))


def _tags(root: _Node) -> dict[str, str]:
    """The rules. GNU Backgammon lists those that are on, and so may list none."""
    if "RU" not in root and not _value(root, "AP").startswith("GNU Backgammon"):
        return {}
    rules, rule = _rules(root), "crawford" if _numbers(root).get("length") else "jacoby"
    tags = {rule: "on" if rule in rules else "off"}
    return tags | {"variation": min(rules & _VARIATIONS, default="backgammon"), "cubelimit": "1" * ("nocube" in rules)}


def _add_actions(game: GameTranscript, nodes: list[_Node]) -> None:
    for node in nodes:
        _add_set_up(game, node)
        for side, colour in enumerate(_SIDES):
            if (move := _value(node, colour).lower()) in _CUBE_ACTIONS:
                game.add(side, _CUBE_ACTIONS[move])
            elif found := _MOVE.fullmatch(move):
                slots = [_slot(side, letter) for letter in found[2]]
                game.add(side, Kind.ROLL, roll_text(found[1], list(zip(slots[::2], slots[1::2], strict=True))))
            elif colour in node:
                raise game.error(f"{excerpt(move)} is neither a roll nor a cube action")
    dice, on_roll = _value(nodes[-1], "DI"), _value(nodes[-1], "PL").upper()
    if re.fullmatch("[1-6]{2}", dice) and on_roll in _SIDES:  # a last roll that was never played
        game.add(_SIDES.index(on_roll), Kind.ROLL, roll_text(dice, None))
    if result := _RESULT.match(_value(nodes[0], "RE")):
        game.add(_SIDES.index(result[1]), Kind.WIN, result[2])


def _add_set_up(game: GameTranscript, node: _Node) -> None:
    """GNU Backgammon sets up a board by emptying it, and then adding each checker."""
    if node.keys() & {"AE", "AW", "AB"}:
        if _values(node, "AE") == ["a:y"]:
            counts = [_counts(game, side, _values(node, f"A{colour}")) for side, colour in enumerate(_SIDES)]
            game.add(0, Kind.SET_UP, set_up=SetUp(counts))
        else:
            game.add(0, Kind.GAP)
    if node.keys() & {"CV", "CP"}:
        cube, owner = _value(node, "CV"), _value(node, "CP").lower()
        if not re.fullmatch("[0-9]{0,9}", cube) or (owner and owner not in _OWNERS):
            raise game.error(f"{excerpt(cube or owner)} is no state of the cube")
        game.add(0, Kind.SET_UP, set_up=SetUp(cube=int(cube) if cube else None, owner=_OWNERS.get(owner)))


def _counts(game: GameTranscript, side: int, letters: Iterable[str]) -> list[int]:
    counts = Counter(letters)
    if unknown := [each for each in counts if not re.fullmatch("[a-z]", each)]:
        raise game.error(f"a checker is set up on {excerpt(unknown[0])}, which is no point")
    by_slot = {_slot(side, letter): count for letter, count in counts.items()}
    return [by_slot.get(slot, 0) for slot in range(1, BAR + 1)]


def _slot(side: int, letter: str) -> int:
    """As that side numbers the points."""
    point = ord(letter) - ord("a") + 1
    return {"y": BAR, "z": OFF}.get(letter, BAR - point if side else point)
