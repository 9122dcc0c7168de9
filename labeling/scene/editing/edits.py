"""A scene's edits, and their files: two images that any painting program opens, and a little JSON."""

import json
import shutil
import zlib
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from calibration.calibration import RectifiedView
from foundation.arrays import Bytes, Floats, Pixels
from foundation.errors import InputError
from foundation.outputs import new_folder
from labeling.datasets.dataset import MATERIAL_CLASSES
from labeling.datasets.folders import entries, named
from labeling.scene.finishing.warping import homography, warped_classes
from labeling.scene.store import EDITS, VERSION, LabelledScene, read_versioned, scenes_in
from rig.sources.images.files import read_image
from rig.sources.images.png import encode_png

_FACTS = "edits.json"
_FILES = {"facts": (_FACTS,), "removed": ("removed.png",), "materials": ("materials.png",)}
_FARTHEST_PX = 1e6


@dataclass(frozen=True)
class Edits:
    view: RectifiedView  # the left one, in whose pixels they are
    removed: Bytes  # 255 where a label is taken away
    materials: Bytes
    max_sigma_px: float | None = None
    planes: tuple[Floats, ...] = ()  # polygons around flat things

    @classmethod
    def none(cls, view: RectifiedView) -> Edits:
        return cls(view, *np.zeros((2, *view.size_px[::-1]), np.uint8))

    def copy(self) -> Edits:
        return replace(self, removed=self.removed.copy(), materials=self.materials.copy())

    @property
    def checksum(self) -> int:
        """Kept with the labels, it tells whether they were written with these edits."""
        total = zlib.crc32(json.dumps(_drawn(self)).encode())
        for layer in (self.removed, self.materials):
            total = zlib.crc32(np.ascontiguousarray(layer).data, total)
        return total

    def seen_in(self, view: RectifiedView) -> Edits:
        """A new calibration gives another rectified view, and the edits follow their surfaces into it."""
        to_view = homography(self.view, view)
        if view.size_px == self.view.size_px and np.allclose(to_view, np.eye(3), rtol=0, atol=1e-7):
            return self
        removed, materials = (
            warped_classes(each, self.view, view) for each in (self.removed, self.materials)
        )
        planes = tuple(
            np.asarray(cv2.perspectiveTransform(each[None], to_view)[0], float) for each in self.planes
        )
        return Edits(view, removed, materials, self.max_sigma_px, planes)


def _drawn(edits: Edits) -> dict[str, object]:
    return {"max_sigma_px": edits.max_sigma_px, "planes": [each.round(1).tolist() for each in edits.planes]}


def save_edits(edits: Edits, folder: Path) -> None:
    facts = {
        "version": VERSION,
        **_drawn(edits),
        "P": edits.view.P.tolist(),
        "R_rect_cam": edits.view.R_rect_cam.tolist(),
    }
    with new_folder(folder, overwrite=True) as draft:
        if folder.is_dir():  # a painting program's own files may lie here too
            shutil.copytree(folder, draft, dirs_exist_ok=True)
        for earlier in named(entries(draft), **_FILES).values():  # perhaps in another letter case
            Path(earlier).unlink()
        (draft / _FACTS).write_text(json.dumps(facts), encoding="utf-8")
        (draft / "removed.png").write_bytes(encode_png(edits.removed))
        (draft / "materials.png").write_bytes(encode_png(edits.materials))


def load_edits(folder: Path, view: RectifiedView) -> Edits:
    """Any of the three files may be missing. Without the JSON, the images are taken to be of `view`."""
    paths = {role: Path(path) for role, path in named(entries(folder), **_FILES).items()}
    layers = {role: _layer(path) for role, path in paths.items() if role != "facts"}
    edits = Edits.none(view)
    if "facts" in paths:
        size_px = next((each.shape[::-1] for each in layers.values()), view.size_px)
        edits = _with_facts(paths["facts"], replace(view, size_px=size_px))
    for name, layer in layers.items():
        if layer.shape != edits.removed.shape:
            width, height = edits.view.size_px
            raise InputError(f"{paths[name]} is not {width} x {height}, like the scene's left image.")
    removed, materials = layers.get("removed", edits.removed), layers.get("materials", edits.materials)
    if materials.max() >= MATERIAL_CLASSES:
        raise InputError(f"{paths['materials']} holds {materials.max()}. Material classes are 0 to 3.")
    return replace(
        edits, removed=(removed > 0) * np.uint8(255), materials=materials.astype(np.uint8)
    ).seen_in(view)


def edited_scenes(out: Path) -> list[str]:
    return [name for name in scenes_in(out) if (out / EDITS / name).is_dir()]


def are_applied(edits: Edits, scene: LabelledScene) -> bool:
    """Whether the dataset's labels were written with them."""
    return bool(edits.checksum == scene.summary.get("edits_checksum"))


def _layer(path: Path) -> Pixels:
    """What is transparent is not painted, whatever colour a painting program left beneath it."""
    if (pixels := read_image(path)).ndim == 2:
        return pixels
    stored = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_UNCHANGED)
    visible = (stored[..., 3:] > 0).all(axis=2) if stored is not None else np.ones(pixels.shape[:2], bool)
    painted = pixels.max(axis=2) * visible
    if not painted.any() and visible.any() and not visible.all():
        raise InputError(f"{path} is black on a transparent ground, and black marks nothing. Paint in white.")
    return painted


def _with_facts(path: Path, view: RectifiedView) -> Edits:
    facts = read_versioned(path)
    try:
        P, R = np.array(facts["P"], float).reshape(3, 4), np.array(facts["R_rect_cam"], float).reshape(3, 3)
        planes = tuple(np.array(each, float).reshape(-1, 2) for each in facts.get("planes", ()))
        sigma_px = None if facts.get("max_sigma_px") is None else float(facts["max_sigma_px"])
        sound = all(len(each) >= 3 and np.abs(each).max() < _FARTHEST_PX for each in (P, R, *planes))
        if not (
            sound and abs(np.linalg.det(P[:, :3] @ R)) > 1 and (sigma_px is None or 0 < sigma_px < np.inf)
        ):
            raise ValueError
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(
            f"{path} is damaged. Restore it, or remove it to keep only the images beside it."
        ) from error
    return replace(Edits.none(replace(view, P=P, R_rect_cam=R)), max_sigma_px=sigma_px, planes=planes)
