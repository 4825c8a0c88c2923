"""Reinforcement learning algorithms, independent of StarCraft."""
