from rlgames.upgrade import networks_of as networks_of_run

__all__ = ["networks_of_run"]
