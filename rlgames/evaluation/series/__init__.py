"""Many matches on common dice, saved as they go: comparisons, tournaments and stopping rules."""
