"""The torch networks of the StarCraft agents."""
