from rlgames.training.settings import ReportSettings as ReportSettings
