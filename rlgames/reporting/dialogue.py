"""What is shown, said and asked in a game against a person. The boards read without colour too."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from rlgames.arrays import States
from rlgames.errors import InputError
from rlgames.evaluation.matches.human_game import DOUBLE, NO_DOUBLE, PASS, TAKE, HumanGame
from rlgames.evaluation.matches.seat import Seat
from rlgames.games.backgammon import Backgammon
from rlgames.games.backgammon.formats.diagram import draw
from rlgames.games.backgammon.formats.notation import move_text, name_from_across
from rlgames.games.batch import batch
from rlgames.games.contract import Game
from rlgames.games.events import event_text, has_rolls
from rlgames.games.stakes import CENTRED, MINE, THEIRS, Stakes
from rlgames.models.evaluator import Evaluator
from rlgames.players.agent import Ranked
from rlgames.reporting.positions import cube_record, move_records, show_cube, show_ranking
from rlgames.reporting.terminal import Terminal

_GAUGE = 20
_CELL = 6
_FEW_GAMES = 30
_KINDS = {1: "", 2: " a gammon", 3: " a backgammon"}
_HINTS = 7
_LEAVING = ("quit", "q", "exit")
_CUBE_WORDS = {"": NO_DOUBLE, "r": NO_DOUBLE, "d": DOUBLE, "t": TAKE, "p": PASS, "drop": PASS}


class Dialogue:
    def __init__(
        self, human: HumanGame, terminal: Terminal, opponent: Seat, adviser: Seat, judge: Evaluator | None
    ) -> None:
        """The `adviser` gives hints, and the `judge` the equity of each of the person's turns."""
        self._human, self._game, self._terminal = human, human.game, terminal
        self._opponent, self._adviser, self._judge = opponent, adviser, judge
        self._verb = "roll" if has_rolls(human.game) else "get"  # a chance event
        self._last_search: list[Ranked] = []

    def run(self) -> None:
        human = self._human
        while (result := human.your_result) is None:
            if human.is_doubled or human.may_double:
                if not self._use_cube():
                    return
            elif human.is_blocked:
                assert self._game.pass_move is not None
                self._terminal.say(f"{self._subject()} cannot move.")
                human.play(self._game.pass_move)
            elif not human.is_your_turn:
                self._reply()
            elif not self._ask_move():
                return
        self._show()
        self._terminal.say(_ending(result, self._game, human.stakes.cube if human.stakes else 1))

    def _use_cube(self) -> bool:
        """Before a roll: the doubler's choice, or the answer to it. False if the person leaves."""
        human = self._human
        if human.is_your_turn != human.is_doubled:
            return self._ask_cube((TAKE, PASS) if human.is_doubled else (NO_DOUBLE, DOUBLE))
        if human.is_doubled:
            human.act(TAKE if (takes := self._opponent.takes(human.offer)[0]) else PASS)
            self._terminal.say(f"The computer {'takes' if takes else 'passes'}.")
        else:
            human.act(DOUBLE if self._opponent.doubles(human.offer)[0] else NO_DOUBLE)
        return True

    def _ask_cube(self, choices: tuple[str, str]) -> bool:
        human = self._human

        def act(text: str) -> None:
            if (chosen := _CUBE_WORDS.get(text, text)) not in choices:
                raise InputError(f"{text!r} is neither {choices[0]} nor {choices[1]}")
            human.act(chosen, was_typed=chosen != NO_DOUBLE)

        assert human.stakes
        self._terminal.board(draw(self._your_board(), is_over=not human.is_your_turn))
        self._say_stakes()
        doubled = f"The computer doubles to {2 * human.stakes.cube}. " * human.is_doubled
        return self._ask(f"{doubled}Type {choices[0]} or {choices[1]}> ", self._hint_at_cube, act)

    def _hint_at_cube(self) -> None:
        self._terminal.say(f"For {'the computer' if self._human.is_doubled else 'you'}, before the roll:")
        show_cube(self._terminal, cube_record(self._adviser.ask(lambda agent: agent.cube_values(self._human.offer))))

    def _your_board(self) -> States:
        """The position with the person as X, whoever is to move."""
        human = self._human
        return human.state if human.is_your_turn else batch(self._game).afterstates_of(human.state[None].copy())[0]

    def _say_stakes(self) -> None:
        if stakes := self._human.stakes:
            self._terminal.say(_your_stakes(stakes if self._human.is_your_turn else stakes.turned))

    def _subject(self) -> str:
        """Who is to move, and with what chance event."""
        who, verb = ("You", self._verb) if self._human.is_your_turn else ("The computer", f"{self._verb}s")
        return f"{who} {verb} {event_text(self._game, self._human.chance)} and" if self._game.has_dice else who

    def _reply(self) -> None:
        human = self._human
        self._last_search = self._opponent.rank(human.turn, human.stakes_rows)
        move = self._last_search[0].move
        name = _with_your_numbers if isinstance(self._game, Backgammon) else self._game.move_name
        self._terminal.say(f"{self._subject()} plays {name(human.state, move)}.")
        human.play(move)

    def _show(self) -> None:
        human, game = self._human, self._game
        if human.your_points is not None and isinstance(game, Backgammon):
            self._terminal.board(draw(self._your_board(), is_over=True))
        else:
            _show_board(self._terminal, game, human.state, self._last_search)
        if self._judge and human.your_points is None:
            outcomes = self._judge.best(human.turn.states, human.turn.chances).outcomes[0]
            equity, wins = game.outcomes.equity(outcomes), game.outcomes.win_chance(outcomes)
            name = "Cubeless equity" if human.stakes else "Equity"
            self._terminal.say(f"{name} after the best move: {equity:+.3f}, with {wins:.0%} wins.")

    def _ask_move(self) -> bool:
        human, game = self._human, self._game
        self._show()
        self._say_stakes()
        self._last_search = []
        side = f"{game.side(human.state)}, " if game.side else ""
        prompt = f"{side}you {self._verb} {event_text(game, human.chance)}> " if game.has_dice else f"{side}your move> "
        return self._ask(prompt, self._hint_at_move, lambda text: human.play(human.read(text), was_typed=True))

    def _hint_at_move(self) -> None:
        human = self._human
        ranking = self._adviser.rank(human.turn, human.stakes_rows)[:_HINTS]
        show_ranking(self._terminal, self._game, move_records(self._game, human.state, ranking))

    def _ask(self, prompt: str, hint: Callable[[], None], act: Callable[[str], None]) -> bool:
        """Ask until the person has changed the game, by `act` or by undoing. Returns False if the person leaves."""
        while (typed := self._terminal.ask(prompt)) is not None and (text := typed.lower()) not in _LEAVING:
            try:
                if text in ("hint", "h"):
                    hint()
                    continue
                if text in ("undo", "u"):
                    self._human.undo()
                else:
                    act(text)
                return True
            except InputError as error:
                self._terminal.say(f"No: {error}.")
        return False


def _with_your_numbers(position: States, move: int) -> str:
    """An opponent's backgammon move, and the same in the numbers of the board that is shown."""
    text, turned = move_text(position, move), move_text(position, move, name_from_across)
    return text if turned == text else f"{text}, which on this board is {turned}"


def _score(game: Game, figures: Mapping[str, Any]) -> float | None:
    """The chance to win, with a draw as half."""
    has_plain_equity = "equity" in figures and game.max_points == 1 and not game.has_dice
    return (1 + figures["equity"]) / 2 if has_plain_equity else figures.get("score")


def _is_guess(figures: Mapping[str, Any]) -> bool:
    return not figures.get("proven") and figures.get("visits", _FEW_GAMES) < _FEW_GAMES


def _show_board(terminal: Terminal, game: Game, state: States, ranking: Sequence[Ranked]) -> None:
    """Draw it, with what the opponent's last search found for each move. A grid's last row may name its columns."""
    rows = game.cells(state) if game.cells else []
    lines = ["".join(f"{cell:>{_CELL}}" for cell in row) for row in rows] or [game.draw(state)]
    columns = rows[-1] if rows else []
    figures = {str(move): each for move, each in ranking}
    known = {move: score for move, each in figures.items() if (score := _score(game, each)) is not None}
    if known:
        marks = {move: "?" * _is_guess(figures[move]) for move in known}
        scores = {move: f"{score:.0%}{marks[move]}" for move, score in known.items()}
        if set(scores) <= set(columns):
            lines.append("".join(f"{scores.get(move, '-'):>{_CELL}}" for move in columns))
        else:
            lines.append("  ".join(f"{move}: {scores[move]}" for move in sorted(scores)))
        lines += ["The computer's chance to win with each of its last moves, a draw as half."]
        lines += [f"? marks a guess from under {_FEW_GAMES} simulations."] * any(marks.values())
        chosen = next(iter(known))
        yours = 1 - known[chosen]
        gauge = "#" * round(_GAUGE * yours)
        lines += ["", f"you {yours:.0%}{marks[chosen]} [{gauge:-<{_GAUGE}}] {scores[chosen]} computer"]
    terminal.board("\n".join(lines))


def _ending(result: int, game: Game, cube: int = 1) -> str:
    if result == 0:
        return "It is a draw."
    kind, points = _KINDS[abs(result)] if isinstance(game, Backgammon) else "", abs(result) * cube
    worth = f"{kind}: {points} point{'s' * (points > 1)}" if game.max_points > 1 else ""
    return f"{'You win' if result > 0 else 'The computer wins'}{worth}."


def _your_stakes(stakes: Stakes) -> str:
    score = f"You need {stakes.away}, and the computer {stakes.opponent_away}. " * bool(stakes.away)
    owner = {MINE: "yours", CENTRED: "centred", THEIRS: "the computer's"}[stakes.owner]
    return score + ("It is the Crawford game." if stakes.crawford else f"The cube is on {stakes.cube}, and {owner}.")
