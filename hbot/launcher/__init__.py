"""Starting a game: `hbot.play`, its backends, the installation and map import."""
