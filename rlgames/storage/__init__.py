"""What earlier runs have left on disk: finished runs, and their groups over seeds."""
