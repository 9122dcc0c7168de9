"""Giving each frame its file, and finding out which subsets a method's files are for."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from foundation.errors import InputError
from labeling.datasets.dataset import Dataset, Frame
from labeling.datasets.disparity_files import read_stored
from labeling.datasets.opening import subset_words
from labeling.evaluation.predictions.names import FrameFinder, Listing, words

MOST_NAMED = 10
# What tools write beside the left view's prediction.
_BYSTANDER = re.compile(
    r"\b(right|disp ?1|disp 2|conf(idence)?|uncertainty|err(or)?s?|mask\w*|flow|vis|viz|colou?r(ed)?|preview"
    r"|rejected|instance\w*|categories|category map|foreground|non occluded|disp noc|obj map)\b"
)
_DEPTH = re.compile(r"\bdepth\b")
_FRAME_NUMBER = re.compile(r"\d{6}")
_PNG_BITS_AT = 24


@dataclass(frozen=True)
class Pairing:
    """One subset's files."""

    dataset: Dataset
    listing: Listing
    claims: dict[int, list[str]]  # by the frame's position: the names of the files that may be meant

    @property
    def names(self) -> set[str]:
        return {name for names in self.claims.values() for name in names}

    def files(self, wants_depth: bool = False, wants_maps: bool = True) -> tuple[dict[int, str], list[str]]:
        """One for each frame that has any, and the names of those passed over."""
        chosen, clashes = {}, []
        for position, names in (self._without_bystanders() if wants_maps else self.claims).items():
            frame = self.dataset.frames[position]
            kept = names if len(names) == 1 else self._likeliest(frame, names, wants_depth, wants_maps)
            chosen[position] = kept[0]
            clashes += [f"{frame.name}: {' and '.join(kept[:4])}"] if kept[1:] else []
        if clashes:
            example = self.listing.root / "**" / f"*{Path(chosen[min(chosen)]).suffix}"
            raise InputError(
                f"{self.listing.given} has more than one file for {counted(len(clashes), 'frame')}. Name a folder "
                f"further in, or a quoted pattern such as '{example}'.{itemised(clashes)}"
            )
        paths = {position: str(self.listing.root / name) for position, name in chosen.items()}
        return paths, sorted(self.names - set(chosen.values()))

    def _without_bystanders(self) -> dict[int, list[str]]:
        """A right view, a confidence or the truth itself must not stand in for a prediction that is missing."""
        if all(len(names) == 1 for names in self.claims.values()):
            return self.claims
        claims = self.claims
        for is_bystander in (
            self._is_the_dataset_s,
            lambda frame, name: _BYSTANDER.search(_text(frame, name)),
        ):
            kept = {
                position: [name for name in names if not is_bystander(self.dataset.frames[position], name)]
                for position, names in claims.items()
            }
            claims = {position: names for position, names in kept.items() if names} or claims
        return claims

    def _is_the_dataset_s(self, frame: Frame, name: str) -> bool:
        return (self.listing.root / name).resolve() in {Path(file).resolve() for file in frame.files.values()}

    def _likeliest(self, frame: Frame, names: list[str], wants_depth: bool, wants_maps: bool) -> list[str]:
        doubts = (
            lambda name: wants_maps and _is_eight_bit_png(self.listing.root / name),
            lambda name: not wants_maps and not re.search(r"label\w*ids|categor", _text(frame, name)),
            lambda name: bool(_DEPTH.search(_text(frame, name))) != wants_depth,
            lambda name: not set(words(frame.stem)) <= set(words(name)),
        )
        for doubt in doubts:
            names = [name for name in names if not doubt(name)] or names
        return names


def _text(frame: Frame, name: str) -> str:
    """What a file's name says beyond its frame's."""
    frame_words = set(words(frame.name))
    return " ".join(word for word in words(name) if word not in frame_words or word.isdecimal())


def pair_with(listing: Listing, dataset: Dataset, all_groups: Iterable[str]) -> Pairing:
    finder = FrameFinder(dataset, set(all_groups))
    claims: dict[int, list[str]] = {}
    for name in listing.names:
        for position in finder.frames(listing, name):
            claims.setdefault(position, []).append(name)
    return Pairing(dataset, listing, dict(sorted(claims.items())))


def pairings_for(listing: Listing, datasets: Sequence[Dataset], all_groups: set[str]) -> list[Pairing]:
    """Those of the subsets that the files are for. Subsets can share frames, as two sizes of one set do."""
    found = [pairing for each in datasets if (pairing := pair_with(listing, each, all_groups)).claims]
    if not found:
        return [_only_frame(listing, datasets)]
    if len(found) == 1:
        return found
    ranked = sorted(((_fitness(each), each) for each in found), key=lambda pair: pair[0], reverse=True)
    taken: list[tuple[tuple[float, ...], Pairing]] = []
    claimed: set[str] = set()
    for fitness, pairing in ranked:
        if rival := next(
            (each for other, each in taken if other == fitness and each.names & pairing.names), None
        ):
            raise InputError(
                f"The files of {listing.given} fit both '{rival.dataset.subset}' and '{pairing.dataset.subset}'. "
                "Choose with --subset."
            )
        if not pairing.names <= claimed:
            taken.append((fitness, pairing))
            claimed |= pairing.names
    return [each for each in found if any(each is pairing for _, pairing in taken)]


def _fitness(pairing: Pairing) -> tuple[float, ...]:
    position, names = next(iter(pairing.claims.items()))
    dataset, listing = pairing.dataset, pairing.listing
    same_size = False
    for name in names:
        with suppress(InputError):  # scoring names a file that cannot be read
            truth = read_stored(Path(dataset.frames[position].files["disparity"]))
            same_size |= read_stored(listing.root / name).shape == truth.shape
    named = subset_words(dataset.subset) & {*words(names[0]), *listing.root_words}
    # Booster's two kinds are of one size, or nearly, so there only the name can tell.
    by_size = same_size and dataset.layout != "booster"
    return by_size, len(pairing.claims) / len(dataset.frames), len(named), len(pairing.claims)


def _only_frame(listing: Listing, datasets: Sequence[Dataset]) -> Pairing:
    """One file and one frame are meant for each other, unless the file is named as another frame."""
    frames = [frame for each in datasets for frame in each.frames]
    (name, *others), is_plain = listing.names, datasets[0].layout == "plain"
    if listing.is_one_file and len(frames) == 1 and (is_plain or not _FRAME_NUMBER.search(name)):
        return Pairing(datasets[0], listing, {0: [name]})
    raise InputError(
        f"No file of {listing.given} is named after a frame of the dataset. It has {', '.join([name, *others[:2]])}, "
        f"where a name such as {frames[0].name}.png, .pfm or .npy belongs."
        + " Or name that frame's ground-truth file as the dataset."
        * listing.is_one_file
    )


def _is_eight_bit_png(path: Path) -> bool:
    with path.open("rb") as file:
        head = file.read(_PNG_BITS_AT + 1)
    return head.startswith(b"\x89PNG") and head[-1] != 16


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def itemised(items: Sequence[str]) -> str:
    lines = [
        *islice(items, MOST_NAMED),
        *[f"and {len(items) - MOST_NAMED:,} more"] * (len(items) > MOST_NAMED),
    ]
    return "".join(f"\n  {line}" for line in lines)


def some(items: Sequence[str]) -> str:
    return ", ".join(items[:3]) + f" and {len(items) - 3:,} more" * (len(items) > 3)
