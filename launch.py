"""Entry point: `python launch.py ...` is the installed `stereorig ...`."""

from stereorig import main

__all__ = ["main"]

if __name__ == "__main__":
    main()
