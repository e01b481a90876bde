"""Searches that choose or judge moves."""
