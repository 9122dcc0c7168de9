"""Letting a job finish on a recording that turns out to be damaged."""

from collections.abc import Callable
from dataclasses import replace
from functools import wraps
from typing import Any, Concatenate

from foundation.errors import DamagedItem
from rig.recordings.recording import Recording


def despite_damage[**Options, Result](
    job: Callable[Concatenate[Recording, Options], Result],
) -> Callable[Concatenate[Recording, Options], Result]:
    """For a job whose output appears whole or not at all, and whose result is a dataclass with `notes`.

    Damage is rare and checking for it doubles the reading, so the job simply starts again without it.
    """

    @wraps(job)
    def run(recording: Recording, /, *arguments: Options.args, **options: Options.kwargs) -> Result:
        try:
            return job(recording, *arguments, **options)
        except DamagedItem:
            from rig.sources.native.reader import without_damage

            sound, _ = without_damage(recording)
        result: Any = job(sound, *arguments, **options)
        return replace(result, notes=[*(n for n in sound.notes if n not in recording.notes), *result.notes])

    return run
