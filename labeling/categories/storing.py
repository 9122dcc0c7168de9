"""Maps appear only when all of them are made."""

import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from foundation.errors import InputError
from foundation.outputs import new_folder
from labeling.categories.frames import Key, place_in_dataset
from labeling.datasets.dataset import Dataset, Frame
from labeling.evaluation.predictions.names import file_name
from labeling.evaluation.predictions.pairing import counted

Chosen = Mapping[Key, tuple[Dataset, Frame]]


@contextmanager
def into_folder(
    chosen: Chosen, out: Path, overwrite: bool, sources: Sequence[Path]
) -> Iterator[dict[Key, Path]]:
    """Give the file to write for each frame."""
    alone = len({at for at, _ in chosen}) == 1
    folders = {Path(file).parent for _, frame in chosen.values() for file in frame.files.values()}
    with new_folder(out, overwrite, [*sources, *folders]) as draft:
        yield {key: draft / file_name(*each, alone, ".png") for key, each in chosen.items()}


@contextmanager
def into_dataset(chosen: Chosen, overwrite: bool) -> Iterator[dict[Key, Path]]:
    """The same within the dataset, where the maps of other frames stay."""
    places = {key: place_in_dataset(*each) for key, each in chosen.items()}
    earlier = {
        key: frame.files["categories"] for key, (_, frame) in chosen.items() if "categories" in frame.files
    }
    if earlier and not overwrite:
        raise InputError(
            f"The dataset already has {counted(len(earlier), 'category map')}, such as {min(earlier.values())}. "
            "Pass --overwrite to replace them, or give --out."
        )
    home = next(iter(chosen.values()))[0].folder
    try:
        stage = tempfile.TemporaryDirectory(prefix=".stereorig-unfinished-", dir=home)
    except OSError as error:
        raise InputError(
            f"{home} cannot be written to: {error.strerror}. Give --out, a folder elsewhere."
        ) from None
    with stage as folder:
        drafts = {key: Path(folder, "{}-{}.png".format(*key)) for key in chosen}
        yield drafts
        for parent in {place.parent for place in places.values()}:
            parent.mkdir(parents=True, exist_ok=True)
        for key, place in places.items():
            if key in earlier:  # it may have another name or suffix, and would then hide the new one
                Path(earlier[key]).unlink()
            shutil.move(drafts[key], place)
