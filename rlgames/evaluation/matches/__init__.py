"""One match between two players: its seats, its games and its results."""
