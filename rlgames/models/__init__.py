"""Value networks, their two evaluators and their files; and pubeval."""
