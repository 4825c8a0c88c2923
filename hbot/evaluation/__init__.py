"""Scoring agents: batched evaluation and matches."""
