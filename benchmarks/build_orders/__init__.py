"""Build orders from real replays, and the bot that follows them for `benchmarks.openings`."""
