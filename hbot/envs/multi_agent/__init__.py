"""Environments with several agents: SMAC's scenarios, and the 1v1 game for self-play."""
