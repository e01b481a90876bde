"""What is said and asked in a game against a person."""

from rlgames.errors import InputError
from rlgames.evaluation.human_game import HumanGame
from rlgames.evaluation.seat import Seat
from rlgames.games.backgammon import Backgammon
from rlgames.games.backgammon.formats.diagram import draw
from rlgames.games.batch import batch
from rlgames.games.events import event_text, has_rolls
from rlgames.models.evaluator import Evaluator
from rlgames.players.agent import Ranked
from rlgames.reporting.play import ending, show_board, with_your_numbers
from rlgames.reporting.positions import show_ranking
from rlgames.reporting.terminal import Terminal

_HINTS = 7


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
        while (points := human.your_points) is None:
            if human.is_blocked:
                assert self._game.pass_move is not None
                self._terminal.say(f"{self._subject()} cannot move.")
                human.play(self._game.pass_move)
            elif not human.is_your_turn:
                self._reply()
            elif not self._ask():
                return
        self._show()
        self._terminal.say(ending(points, self._game))

    def _subject(self) -> str:
        """Who is to move, and with what chance event."""
        who, verb = ("You", self._verb) if self._human.is_your_turn else ("The computer", f"{self._verb}s")
        return f"{who} {verb} {event_text(self._game, self._human.chance)} and" if self._game.has_dice else who

    def _reply(self) -> None:
        human = self._human
        self._last_search = self._opponent.rank(human.turn)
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
            self._terminal.say(f"Equity after the best move: {equity:+.3f}, with {wins:.0%} wins.")

    def _ask(self) -> bool:
        """Until the game has changed. False if the person leaves."""
        human, game = self._human, self._game
        self._show()
        side = f"{game.side(human.state)}, " if game.side else ""
        prompt = f"{side}you {self._verb} {event_text(game, human.chance)}> " if game.has_dice else f"{side}your move> "
        while (text := self._terminal.ask(prompt)) is not None and (text := text.lower()) not in ("quit", "q", "exit"):
            try:
                if text in ("hint", "h"):
                    ranking = self._adviser.rank(human.turn)[:_HINTS]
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
