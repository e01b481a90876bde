"""Reinforcement learning and search on backgammon. `rlgames.api` does what the commands do."""
