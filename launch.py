"""Entry point: `python launch.py ...` is the installed `stereorig ...`."""

import os

# Our jobs spread their own work over the cores. BLAS threads would only spin beside them, and starve a recorder.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

from ui.cli.app import main

__all__ = ["main"]

if __name__ == "__main__":
    main()
