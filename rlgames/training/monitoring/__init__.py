"""What a training run measures about itself, and the events that report it."""
