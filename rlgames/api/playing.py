from contextlib import nullcontext

from rlgames.compiled.streams import stream
from rlgames.errors import InputError
from rlgames.evaluation.human_game import HumanGame
from rlgames.evaluation.seat import Seat
from rlgames.evaluation.settings import PlaySettings
from rlgames.folders import new_run, write_atomically
from rlgames.games.backgammon import GAME as BACKGAMMON
from rlgames.games.backgammon.game import flipped
from rlgames.games.backgammon.moves import PASS
from rlgames.games.batch import read_situation
from rlgames.games.events import event_text
from rlgames.models.outcomes import equity, win_chance
from rlgames.players.agent import Ranked
from rlgames.players.arena import Arena
from rlgames.reporting.play import ending, show_grid, with_your_numbers
from rlgames.reporting.positions import show_ranking
from rlgames.reporting.terminal import Terminal

_HINTS = 7


def play(settings: PlaySettings) -> int | None:
    """Play one game in the terminal. Returns the person's points, or None if they left before the end."""
    opponent, adviser = settings.participants()
    arena = Arena.prepare(settings.game, settings.participants(), settings.device, settings.evaluator, settings.trust)
    game, start = arena.game, read_situation(arena.game, settings.position)
    is_by_lot = settings.first == "auto" and game.has_dice and settings.position is None
    you_start = stream(settings.seed, "play/first") % 2 == 0 if is_by_lot else settings.first != "opponent"
    human_game, terminal = HumanGame(game, settings.seed, start, you_start), Terminal()
    with (
        new_run("play", settings.out, settings.to_dict()) if settings.out else nullcontext() as folder,
        Seat(opponent, arena) as seat,
    ):
        terminal.say(f"You against {opponent.label}, with seed={settings.seed}. {start.ignored}".rstrip())
        for notice in arena.notices([opponent]):
            terminal.say(notice)
        terminal.say("Type a move, hint, undo or quit.")
        try:
            _Dialogue(human_game, terminal, seat, Seat(adviser, arena), arena, adviser.checkpoints).run()
        finally:
            if folder:
                lines = (
                    f"{event_text(game, event)}: {move}\n" if game.has_dice else f"{move}\n"
                    for event, move in human_game.history()
                )
                write_atomically(folder / "moves.txt", "".join(lines))
    return human_game.your_points


class _Dialogue:
    def __init__(
        self,
        human_game: HumanGame,
        terminal: Terminal,
        opponent: Seat,
        adviser: Seat,
        arena: Arena,
        judges: tuple[str, ...],
    ) -> None:
        self._human_game, self._terminal, self._opponent, self._adviser = human_game, terminal, opponent, adviser
        self._judge = arena.evaluators[judges[0]] if judges else None
        self._last_search: list[Ranked] = []

    def run(self) -> None:
        human_game = self._human_game
        while (points := human_game.your_points) is None:
            if human_game.is_blocked:
                who = "You roll {} and" if human_game.is_your_turn else "The computer rolls {} and"
                self._terminal.say(f"{who.format(_event(human_game))} cannot move.")
                human_game.play(PASS)
            elif not human_game.is_your_turn:
                self._reply()
            elif not self._ask():
                return
        self._show()
        self._terminal.say(ending(points, human_game.game))

    def _reply(self) -> None:
        human_game = self._human_game
        self._last_search = self._opponent.rank(human_game.turn)
        name = str(human_game.game.move_name(human_game.state, self._last_search[0].move))
        if human_game.game is BACKGAMMON:
            self._terminal.say(f"The computer rolls {_event(human_game)} and plays {with_your_numbers(name)}.")
        elif human_game.game.has_dice:
            self._terminal.say(f"The computer gets {_event(human_game)} and plays {name}.")
        else:
            self._terminal.say(f"The computer plays {name}.")
        human_game.play(self._last_search[0].move)

    def _show(self) -> None:
        human_game = self._human_game
        if human_game.game is not BACKGAMMON:
            show_grid(self._terminal, human_game.game, human_game.state, self._last_search)
        elif human_game.your_points is not None:
            yours = human_game.state if human_game.is_your_turn else flipped(human_game.state[None])[0]
            self._terminal.board(BACKGAMMON.draw(yours).replace(" (on roll)", ""))
        else:
            assert self._judge
            outcomes = self._judge.best(human_game.turn.states, human_game.turn.chances).outcomes[0]
            self._terminal.board(BACKGAMMON.draw(human_game.state))
            self._terminal.say(
                f"Played best, this roll gives equity {equity(outcomes):+.3f}, with {win_chance(outcomes):.0%} wins."
            )

    def _ask(self) -> bool:
        """Until the game has changed. False if the person leaves."""
        human_game, game = self._human_game, self._human_game.game
        self._show()
        prompt = _prompt(human_game)
        while (text := self._terminal.ask(prompt)) is not None and (text := text.lower()) not in ("quit", "q", "exit"):
            try:
                if text in ("hint", "h"):
                    ranking = self._adviser.rank(human_game.turn)[:_HINTS]
                    moves = [{"move": game.move_name(human_game.state, move), **figures} for move, figures in ranking]
                    show_ranking(self._terminal, moves)
                    continue
                if text in ("undo", "u"):
                    human_game.undo()
                else:
                    human_game.play(human_game.read(text), was_typed=True)
            except InputError as error:
                self._terminal.say(f"No: {error}.")
            else:
                self._last_search = []
                return True
        return False


def _event(human_game: HumanGame) -> str:
    return event_text(human_game.game, human_game.chance)


def _prompt(human_game: HumanGame) -> str:
    if human_game.game is BACKGAMMON:
        return f"X, you roll {_event(human_game)}> "
    last_line = human_game.game.draw(human_game.state).splitlines()[-1]
    side = f"{last_line[0]}, " if last_line.endswith(" to move") else ""
    return f"{side}you get {_event(human_game)}> " if human_game.game.has_dice else f"{side}your move> "
