from rlgames.folders import read_curves as read_scalars

__all__ = ["read_scalars"]
