"""The rules, one system to a file. Each function takes a game's state and, if needed, its map's data."""
