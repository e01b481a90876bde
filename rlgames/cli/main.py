"""The `rlgames` program: picks the command, and turns failures into one line and an exit status."""

import os
import signal
import sys
from importlib import import_module
from importlib.metadata import version

from rlgames.cli.completion import INSTALLING, completion_script, completions
from rlgames.errors import InputError, RunError, cause_of, suggest
from rlgames.launch import current_launch
from rlgames.reporting.output import guarded_output, say
from rlgames.signals import exit_on_signal, exit_status, stop_signals

COMMANDS = {
    "train": "train a network by TD(λ) self-play, or by an algorithm of your own",
    "evaluate": "play a match between two players",
    "compare": "play several players against one opponent, and tell them apart",
    "tournament": "play all pairings of some players, and rate them",
    "grade": "mark a player's choices on positions with known answers",
    "analyze": "show a position, and rank its moves or value it",
    "play": "play a game yourself, in the terminal",
    "review": "judge the moves and cube actions in people's match files",
    "report": "turn training runs into a table and learning curves",
}


def main() -> int:
    for number in stop_signals():  # also Ctrl-C, since a shell starts background jobs with it ignored
        signal.signal(number, signal.default_int_handler if number == signal.SIGINT else exit_on_signal)
    return run(sys.argv[1:])


@guarded_output()
def run(arguments: list[str]) -> int:
    try:
        _dispatch(arguments)
    except (InputError, RunError, OSError, MemoryError) as error:
        say(f"rlgames: error: {cause_of(error)}", sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    except KeyboardInterrupt:
        print("rlgames: interrupted", file=sys.stderr)
        return exit_status(signal.SIGINT)
    return 0


def _dispatch(arguments: list[str]) -> None:
    if arguments[1:] and arguments[0] in ("-m", "--multirun"):
        arguments = [*arguments[1:], arguments[0]]
    name, *rest = arguments or ["--help"]
    if name in ("--help", "-h"):
        print("usage: rlgames COMMAND [key=value ...] [--multirun] [--cfg job] [--help]\n")
        print("\n".join(f"  {command:<12}{summary}" for command, summary in COMMANDS.items()))
        print(f"\nFor tab completion in bash: {INSTALLING}")
    elif name == "--complete":
        print("\n".join(completions(os.environ.get("COMP_LINE", "")[: int(os.environ.get("COMP_POINT", 0))], COMMANDS)))
    elif {"-sc", "--shell-completion"} & set(arguments):
        print(completion_script(arguments))
    elif name == "--version":
        print(f"rlgames {version('rlgames')}")
    elif name == "train" and (launch := current_launch()):
        import_module("rlgames.cli.ranks").train_across_ranks(rest, launch)
    elif name in COMMANDS:
        import_module(f"rlgames.cli.{name}").COMMAND.launch(rest)
    else:
        raise InputError(f"there is no command {name!r}. {suggest(name, COMMANDS)}")
