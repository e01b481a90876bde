"""The shipped networks, installed as `rlgames._checkpoints`."""
