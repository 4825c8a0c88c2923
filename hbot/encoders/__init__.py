"""Observations as network inputs, and the masks of legal actions."""
