"""The scripted opponents: build orders in TOML, and the controller that follows them."""
