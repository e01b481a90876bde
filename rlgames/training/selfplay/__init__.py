"""The games that an algorithm learns from, played whole or in slots."""
