"""Matches: every agent on every map, on the same seeds."""
