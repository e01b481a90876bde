"""What is said and asked in a game against a person."""

from rlgames.errors import InputError
from rlgames.evaluation.matches.human_game import DOUBLE, NO_DOUBLE, PASS, TAKE, HumanGame
from rlgames.evaluation.matches.seat import Seat
from rlgames.games.backgammon import Backgammon
from rlgames.games.backgammon.formats.diagram import draw
from rlgames.games.batch import batch
from rlgames.games.events import event_text, has_rolls
from rlgames.models.evaluator import Evaluator
from rlgames.players.agent import Ranked
from rlgames.reporting.play import ending, show_board, with_your_numbers, your_stakes
from rlgames.reporting.positions import cube_record, show_cube, show_ranking
from rlgames.reporting.terminal import Terminal

_HINTS = 7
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
            elif not self._ask():
                return
        self._show()
        self._terminal.say(ending(result, self._game, human.stakes.cube if human.stakes else 1))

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
        assert human.stakes
        self._show_with_stakes()
        doubled = f"The computer doubles to {2 * human.stakes.cube}. " * human.is_doubled
        while (text := self._answer(f"{doubled}Type {choices[0]} or {choices[1]}> ")) is not None:
            chosen = _CUBE_WORDS.get(text, text)
            try:
                if text in ("hint", "h"):
                    self._hint_at_cube()
                    continue
                if text in ("undo", "u"):
                    human.undo()
                elif chosen in choices:
                    human.act(chosen, was_typed=chosen != NO_DOUBLE)
                else:
                    raise InputError(f"{text!r} is neither {choices[0]} nor {choices[1]}")
            except InputError as error:
                self._terminal.say(f"No: {error}.")
            else:
                return True
        return False

    def _hint_at_cube(self) -> None:
        self._terminal.say(f"For {'the computer' if self._human.is_doubled else 'you'}, before the roll:")
        show_cube(self._terminal, cube_record(self._adviser.ask(lambda agent: agent.cube_values(self._human.offer))))

    def _answer(self, prompt: str) -> str | None:
        """None if the person leaves."""
        text = self._terminal.ask(prompt)
        return None if text is None or text.lower() in ("quit", "q", "exit") else text.lower()

    def _show_with_stakes(self) -> None:
        """The person is always X."""
        human = self._human
        yours = human.state if human.is_your_turn else batch(self._game).afterstates_of(human.state[None].copy())[0]
        self._terminal.board(draw(yours, is_over=not human.is_your_turn))
        self._say_stakes()

    def _say_stakes(self) -> None:
        if stakes := self._human.stakes:
            self._terminal.say(your_stakes(stakes if self._human.is_your_turn else stakes.turned))

    def _subject(self) -> str:
        """Who is to move, and with what chance event."""
        who, verb = ("You", self._verb) if self._human.is_your_turn else ("The computer", f"{self._verb}s")
        return f"{who} {verb} {event_text(self._game, self._human.chance)} and" if self._game.has_dice else who

    def _reply(self) -> None:
        human = self._human
        self._last_search = self._opponent.rank(human.turn, human.stakes_rows)
        move = self._last_search[0].move
        name = with_your_numbers if isinstance(self._game, Backgammon) else self._game.move_name
        self._terminal.say(f"{self._subject()} plays {name(human.state, move)}.")
        human.play(move)

    def _show(self) -> None:
        human, game = self._human, self._game
        if human.your_points is not None and isinstance(game, Backgammon):
            yours = human.state if human.is_your_turn else batch(game).afterstates_of(human.state[None].copy())[0]
            self._terminal.board(draw(yours, is_over=True))
        else:
            show_board(self._terminal, game, human.state, self._last_search)
        if self._judge and human.your_points is None:
            outcomes = self._judge.best(human.turn.states, human.turn.chances).outcomes[0]
            equity, wins = game.outcomes.equity(outcomes), game.outcomes.win_chance(outcomes)
            name = "Cubeless equity" if human.stakes else "Equity"
            self._terminal.say(f"{name} after the best move: {equity:+.3f}, with {wins:.0%} wins.")

    def _ask(self) -> bool:
        """Until the game has changed. False if the person leaves."""
        human, game = self._human, self._game
        self._show()
        self._say_stakes()
        side = f"{game.side(human.state)}, " if game.side else ""
        prompt = f"{side}you {self._verb} {event_text(game, human.chance)}> " if game.has_dice else f"{side}your move> "
        while (text := self._answer(prompt)) is not None:
            try:
                if text in ("hint", "h"):
                    ranking = self._adviser.rank(human.turn, human.stakes_rows)[:_HINTS]
                    moves = [{"move": game.move_name(human.state, move), **figures} for move, figures in ranking]
                    show_ranking(self._terminal, game, moves)
                    continue
                if text in ("undo", "u"):
                    human.undo()
                else:
                    human.play(human.read(text), was_typed=True)
            except InputError as error:
                self._terminal.say(f"No: {error}.")
            else:
                self._last_search = []
                return True
        return False
