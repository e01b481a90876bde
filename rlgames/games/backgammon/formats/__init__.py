"""Boards, moves and games as text and pictures."""
