"""Tournaments: a round robin of 1v1 games, with each bot in its own process."""
