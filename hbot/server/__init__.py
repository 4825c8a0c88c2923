"""The s2client protocol in front of the simulator, and the mock install."""
