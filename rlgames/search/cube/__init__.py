"""The doubling cube and match play: what a position is worth at some stakes, and when to double."""
