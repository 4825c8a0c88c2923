"""Launches the command line from a checkout: `python cli.py play BuildMarines`."""

from hbot.cli import main

if __name__ == "__main__":
    main()
