"""Names for cameras whose files call them something else, or nothing."""

import re
import unicodedata
from collections.abc import Sequence

from foundation.names import LONGEST_NAME


def camera_names(*choices: Sequence[str]) -> list[str]:
    """The first of several lists of labels that tells the cameras apart, made safe. Failing all, cam0, cam1."""
    for labels in choices:
        whole = (unicodedata.normalize("NFC", label) for label in labels)  # macOS keeps accents apart
        names = [re.sub(r"[^\w-]+", "_", label).strip("_")[:LONGEST_NAME] for label in whole]
        names = [name.lower() if name.lower() in ("left", "right") else name for name in names]
        if names and all(names) and len({name.casefold() for name in names}) == len(names):
            return names
    return [f"cam{index}" for index in range(len(choices[0]))]
