"""Play all pairings of some checkpoints and players on the same dice, and give a cross table and Elo ratings.

rlgames tournament random pubeval novice best runs/train/FOLDER
rlgames tournament pubeval runs/train/FOLDER all_checkpoints=true anchor=pubeval
rlgames tournament resume=runs/tournament/FOLDER
"""

from rlgames.cli.command import Command
from rlgames.evaluation.series.tournament_settings import TournamentSettings

COMMAND = Command("tournament", __doc__, TournamentSettings, resume="resume_tournament", positional="players")
