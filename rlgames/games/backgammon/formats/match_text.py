"""Read the text of a match file, in the Jellyfish format and its dialects, without replaying a move.

After some comments and the match's length, each game has a heading, a line of names and scores, and numbered rows.
A row has a cell for each player. The programs that write these files differ in nearly every width and word.
"""

import re
from collections.abc import Iterator

from rlgames.errors import InputError
from rlgames.games.backgammon.formats.pasted import excerpt
from rlgames.games.backgammon.formats.transcript import Action, GameTranscript, Kind, NotAMatch, SetUp, Transcript
from rlgames.games.stakes import CENTRED, MINE, THEIRS

_REMARK = "remark"
_WORDS = {
    _REMARK: "resigned|00(?=:)",  # programs differ on whose column these stand in, and a result follows anyway
    Kind.DOUBLE: "doubles|redoubles",
    Kind.TAKE: "takes|accepts",
    Kind.PASS: "drops|passes|rejects",
    Kind.BEAVER: "beavers|raccoons",
    Kind.WIN: "wins",
    Kind.LOSS: "losses|loses",
    Kind.RESIGNATION: "resigns?",
}
_KINDS = "|".join([*(rf"(?P<{kind}>{words})\b" for kind, words in _WORDS.items()), rf"(?P<{Kind.ROLL}>\d\d:)"])
_CELL = re.compile(rf"(?<![\w/])(?:{_KINDS})", re.IGNORECASE)
_ROW_NUMBER = re.compile(r"(?<!\S)\d{1,4}\)")
_LENGTH = re.compile(r"(\d{1,9})[ -]points? match|unlimited (?:match|session)|money (?:game|session)", re.IGNORECASE)
_HEADING = re.compile(r"game +\d+", re.IGNORECASE)
_NAMES = [re.compile(rf"(.*?) ?: ?(\d{{1,9}}){gap}(.*?) ?: ?(\d{{1,9}})") for gap in ("  +", " ")]
_TOUCHING_NAMES = r"(.*?) : (0|[1-9]\d{{0,8}})({}) : (\d{{1,9}})"  # GNU Backgammon leaves no gap after a long name
_TAG = re.compile(r'\[([\w ]+?) +"(.*)"\]')
_SET_UP = re.compile(r";? *set pos *=(?: *(?P<board>[-a-o]{26})(?:/(?P<cube>-?\d))?$)?", re.IGNORECASE | re.ASCII)
_LONGEST_LINE = 400  # that is no comment
_RIGHT_COLUMN = 16  # a cell that stands alone and starts here, or later, is the right player's


class _LineError(InputError):
    def __init__(self, line: int, cause: str) -> None:
        super().__init__(f"line {line}: {cause}")


def read_match_text(text: str) -> Transcript:
    lines = [line.replace("\xa0", " ").expandtabs() for line in re.split(r"\r*\n|\r", text)]
    contents = [line.strip(" \x1a\ufeff\f") for line in lines]
    if not any(_HEADING.fullmatch(content) or _LENGTH.fullmatch(content) for content in contents):
        raise NotAMatch("it holds no game. A Jellyfish match (.mat) has lines such as `7 point match` and `Game 1`")
    match, has_length, awaits_names, set_ups = Transcript(), False, False, list[Action]()
    for number, (line, content) in enumerate(zip(lines, contents, strict=True), 1):
        if not content:
            continue
        if found := _SET_UP.match(content):
            set_ups.append(_set_up(number, found["board"], int(found["cube"] or 0)))
        elif content.startswith((";", "#")) and not (awaits_names and _NAMES[0].fullmatch(content[:_LONGEST_LINE])):
            _keep_comment(match, content[1:].strip())
        elif len(content) > _LONGEST_LINE:
            raise _LineError(number, f"it has {len(content):,} characters, far more than any row of a match")
        elif awaits_names:
            match.games.append(_game(number, content, match.games[0].names if match.games else ()))
            awaits_names = False
        elif length := _LENGTH.fullmatch(content):
            if has_length:
                raise _LineError(number, "a second match begins. Save each match in a file of its own")
            match.length, has_length = int(length[1] or 0), True
        elif _HEADING.fullmatch(content):
            if not has_length:
                raise _LineError(number, "a game begins before any line such as `7 point match`")
            awaits_names = True
        elif match.games and (_ROW_NUMBER.search(line) or _CELL.match(content) or not _has_result(match.games[-1])):
            match.games[-1].actions += [*set_ups, *_cells(number, line)]
            set_ups = []
        else:
            _keep_comment(match, content)
    if not match.games:
        raise _LineError(len(lines), "the file ends, and it holds no game")
    for game in match.games:
        _place_first_roll(game.actions)
    return match


def _has_result(game: GameTranscript) -> bool:
    return bool(game.actions) and game.actions[-1].kind == Kind.WIN


def _keep_comment(match: Transcript, comment: str) -> None:
    if tag := _TAG.fullmatch(comment[:_LONGEST_LINE]):
        match.tags[tag[1].lower()] = tag[2]
    if comment:
        match.comments.append(f"{tag[1]}: {tag[2]}" if tag else comment)


def _game(number: int, content: str, known_names: tuple[str, ...]) -> GameTranscript:
    touching = (re.compile(_TOUCHING_NAMES.format(name)) for name in (*map(re.escape, known_names), ".+?"))
    for pattern in (*_NAMES, *touching):
        if found := pattern.fullmatch(content):
            return GameTranscript(number, (found[1].strip(), found[3].strip()), (int(found[2]), int(found[4])))
    raise _LineError(number, f"{excerpt(content)} should hold two names with their scores, as in `Ann : 0   Bob : 0`")


def _set_up(number: int, letters: str | None, cube_power: int) -> Action:
    """eXtreme Gammon's comment `Set Pos`. Its capitals are the left player's checkers, as in an XGID.

    The power's sign gives the cube's owner, which is read as GNU Backgammon reads it: above 0 is the right player.
    """
    if letters is None:
        return Action(number, 0, Kind.GAP)
    slots = [0 if each == "-" else (ord(each.lower()) - ord("a") + 1) * (1 if each < "a" else -1) for each in letters]
    owner = THEIRS if cube_power > 0 else MINE if cube_power else CENTRED
    return Action(number, 0, Kind.SET_UP, set_up=SetUp.of_xg_slots(slots, 2 ** abs(cube_power), owner))


def _cells(number: int, line: str) -> Iterator[Action]:
    """One line may hold two rows."""
    for row_numbers_before, row in enumerate(_ROW_NUMBER.split(line)):
        starts = list(_CELL.finditer(row))
        if unknown := row[: starts[0].start() if starts else None].strip():
            raise _LineError(number, f"{excerpt(unknown)} is neither a roll, a cube action nor a result")
        for place, start in enumerate(starts):
            kind, end = str(start.lastgroup), starts[place + 1].start() if place + 1 < len(starts) else None
            is_right = place > 0 or (len(starts) == 1 and start.start() >= _RIGHT_COLUMN)
            # Backgammon Galaxy puts `Losses` at the margin, outside any row, whoever lost.
            if kind != _REMARK and (kind != Kind.LOSS or is_right or row_numbers_before):
                text = row[start.start() if kind == Kind.ROLL else start.end() : end]
                yield Action(number, int(is_right), Kind(kind), text.strip())


def _place_first_roll(actions: list[Action]) -> None:
    """An opening roll that is alone in its row is the right player's, also where the spaces before it were lost."""
    if len(actions) > 1:
        first, second = actions[:2]
        is_alone = first.kind == Kind.ROLL and first.line != second.line
        if is_alone and second.kind in (Kind.ROLL, Kind.DOUBLE) and not second.side:
            actions[0] = first._replace(side=1)
