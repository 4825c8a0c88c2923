"""Replays: the file format, the recorder, the viewer and the exports."""
