"""Play a game yourself, in the terminal.

rlgames play
rlgames play opponent=lookahead
rlgames play game=connect_four opponent.simulations=200
"""

from rlgames.cli.command import Command
from rlgames.evaluation.settings import PlaySettings

COMMAND = Command("play", __doc__, PlaySettings)
