"""TD(λ) self-play."""
