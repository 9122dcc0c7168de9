"""Running one of our modules as a process of its own."""

import os
import subprocess
import sys
from typing import Any

from foundation.installation import ROOT


def python_module(module: str, *arguments: str, **options: Any) -> subprocess.Popen[str]:
    """It has a session of its own, so neither Ctrl-C nor the end of its parent reaches it."""
    # -P keeps the working folder off the path, where a user's own `rig` or `calibration` folder may lie.
    paths = filter(None, [str(ROOT), os.environ.get("PYTHONPATH")])
    return subprocess.Popen(
        [sys.executable, "-P", "-m", module, *arguments],
        env=os.environ | {"PYTHONPATH": os.pathsep.join(paths)},
        start_new_session=True,
        text=True,
        **options,
    )
