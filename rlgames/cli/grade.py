"""Mark a player's choices on a file of positions with known answers.

rlgames grade player=lookahead positions=FILE.jsonl
"""

from rlgames.cli.command import Command
from rlgames.evaluation.settings import GradeSettings

COMMAND = Command("grade", __doc__, GradeSettings)
