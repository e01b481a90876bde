"""Matches and what is measured from them."""
