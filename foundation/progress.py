"""How a job tells its caller how far it is."""

from collections.abc import Callable

Progress = Callable[[str, int, int], None]
"""Called with (stage, done, total). It may raise `Cancelled` to stop the job."""


def no_progress(stage: str, done: int, total: int) -> None:
    """The default callback."""
