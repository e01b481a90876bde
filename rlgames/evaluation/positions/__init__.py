"""Judging decisions one at a time: grades on known positions, and reviews of people's matches."""
