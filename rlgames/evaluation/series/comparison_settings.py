from rlgames.evaluation.settings import CompareSettings as CompareSettings
