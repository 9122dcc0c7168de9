"""Entry point: `python launch.py ...` is the installed `stereorig ...`."""

from ui.cli.app import main

__all__ = ["main"]

if __name__ == "__main__":
    main()
