"""Show a position and rank its moves.

rlgames analyze position=4HPwATDgc/ABMA dice=31 player=lookahead
rlgames analyze game=connect_four position=4453 player=mcts player.seconds=2
"""

from rlgames.cli.command import Command
from rlgames.evaluation.settings import AnalyzeSettings

COMMAND = Command("analyze", __doc__, AnalyzeSettings)
