"""How a job tells its caller how far it is."""

from collections.abc import Callable
from dataclasses import dataclass

Progress = Callable[[str, int, int], None]
"""Called with (stage, done, total). It may raise `Cancelled` to stop the job."""


def no_progress(stage: str, done: int, total: int) -> None:
    """The default callback."""


@dataclass
class Compilation:
    """Any stage may stop to compile a loop. Whoever draws progress reads this, to say why nothing moves."""

    depth: int = 0
    done: int = 0
    on_first: Callable[[], object] = lambda: None

    def __str__(self) -> str:
        return f"Compiling loop {self.done + 1} for this processor, on its first use only"


compilation = Compilation()
