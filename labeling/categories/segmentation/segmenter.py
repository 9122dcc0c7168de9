"""Each frame's ids, whether a model makes them or files hold them."""

from collections.abc import Sequence
from pathlib import Path

from foundation.arrays import Pixels
from foundation.errors import InputError
from labeling.categories.frames import Key, files_for
from labeling.categories.segmentation.maps import read_map
from labeling.categories.segmentation.model import SegmentationNetwork
from labeling.categories.segmentation.numbering import Ids
from labeling.categories.settings import CategorySettings
from labeling.datasets.dataset import Dataset
from labeling.evaluation.predictions.names import Listing
from labeling.evaluation.predictions.pairing import counted, itemised, some
from rig.sources.images.files import read_image


class Segmenter:
    """Threads may share one."""

    def __init__(
        self, settings: CategorySettings, datasets: Sequence[Dataset], groups: set[str], notes: list[str]
    ) -> None:
        self.name, self._stretch = str(settings.model or settings.maps), settings.resize
        self.files: dict[Key, str] = {}
        self._network = None
        wanted = {
            (at, place): (each, frame)
            for at, each in enumerate(datasets)
            for place, frame in enumerate(each.frames)
        }
        if settings.model is None:
            self.files = files_for(Listing.of(self.name), datasets, groups)
            self.frames = {key: wanted[key] for key in self.files}
            lack = f"{self.name} has no map"
        else:
            self._network = SegmentationNetwork(
                settings.model, settings.model_input, settings.bgr, settings.category_ids
            )
            self.frames = {key: each for key, each in wanted.items() if "left" in each[1].files}
            lack = "The dataset has no left image"
        missing = [
            f"{frame.name} of {each.subset}"
            for key, (each, frame) in wanted.items()
            if key not in self.frames
        ]
        if not self.frames:
            raise InputError(f"{lack} for the model to see. Unpack the images beside the disparity maps.")
        if missing and not settings.allow_missing:
            raise InputError(
                f"{lack} for {len(missing):,} of the {counted(len(wanted), 'frame')}. Add them, name a --subset, or "
                f"pass --allow-missing to label the rest.{itemised(missing)}"
            )
        notes += [f"{lack} for {counted(len(missing), 'frame')}: {some(missing)}."] * bool(missing)

    def read(self, key: Key) -> tuple[Pixels | None, Ids]:
        """The left image, where there is one, and ids of its size."""
        _, frame = self.frames[key]
        if "left" not in frame.files:
            return None, read_map(Path(self.files[key]), frame.disparity().shape, self._stretch)
        image = read_image(Path(frame.files["left"]))
        if self._network is None:
            return image, read_map(Path(self.files[key]), image.shape, self._stretch)
        return image, self._network.ids(image)
