"""What a user may choose about training."""

from dataclasses import dataclass

from foundation.errors import InputError

CHECKPOINT = "checkpoint.npz"
STARTS = "shipped", "scratch"
RECIPES = "adamw", "paper"
_LARGEST_SIDE_PX, _LARGEST_BATCH, _LARGEST_SEED = 4096, 1024, 2**63 - 1
_MOST_PIXELS_A_BATCH = 100_000_000


@dataclass(frozen=True)
class TrainingSettings:
    steps: int = 1000
    minutes: float | None = None  # ends it earlier, and the learning rate falls by whichever is further on
    batch: int = 4
    crop_px: tuple[int, int] = 384, 192
    start: str = "shipped"  # or "scratch", or the path of a network that this command wrote
    recipe: str = "adamw"  # or "paper": SGD on the L1 loss alone
    learning_rate: float | None = None
    reuse: int = 1  # how often a batch is used, for a GPU that is faster than the scenes are made
    seed: int = 0

    def __post_init__(self) -> None:
        limits = {"steps": 10**9, "batch": _LARGEST_BATCH, "reuse": 100, "minutes": 10**6, "learning_rate": 1}
        for name, most in limits.items():
            if (value := getattr(self, name)) is not None and not 0 < value <= most:
                raise InputError(
                    f"--{name.replace('_', '-')} is above 0 and at most {most:,}, and not {value}."
                )
        if any(side % 32 or not 64 <= side <= _LARGEST_SIDE_PX for side in self.crop_px):
            raise InputError(
                f"Each side of --crop is a multiple of 32 from 64 to {_LARGEST_SIDE_PX}, as in 384x192."
            )
        if self.batch * self.crop_px[0] * self.crop_px[1] > _MOST_PIXELS_A_BATCH:
            raise InputError(
                f"A batch holds at most {_MOST_PIXELS_A_BATCH // 10**6} megapixels. Lower --batch or --crop."
            )
        if self.recipe not in RECIPES:
            raise InputError(f"--recipe is {' or '.join(RECIPES)}, and not '{self.recipe}'.")
        if not 0 <= self.seed <= _LARGEST_SEED:
            raise InputError(f"--seed is 0 to {_LARGEST_SEED:,}, and not {self.seed}.")

    @property
    def rate(self) -> float:
        return self.learning_rate or (
            0.01 if self.recipe == "paper" else 1e-3 if self.start == "scratch" else 4e-4
        )
