"""The batched simulator: the game's rules, compiled by numba."""
