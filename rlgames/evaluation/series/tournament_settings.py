from rlgames.evaluation.settings import TournamentSettings as TournamentSettings
from rlgames.evaluation.settings import is_name as is_name
