"""The goal-conditioned macro of all three races, for both routes."""
