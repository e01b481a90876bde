from rlgames.evaluation.settings import ReviewSettings as ReviewSettings
