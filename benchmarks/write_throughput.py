"""Store real pictures as Bayer frames, beside the `mcap` writer and PNG files.

    python benchmarks/write_throughput.py PHOTOGRAPH...

Each photograph is mosaicked and cropped to 1920 x 1200. Smaller ones are joined side by side, never scaled or
repeated. Processor time includes the kernel's; ours also includes syncing, which the peers do not do.
"""

import argparse
import statistics
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
from mcap.writer import Writer

from foundation.arrays import Pixels
from rig.mcap.messages import IMAGE, encode_image, schema
from rig.storage.disk import Disk
from rig.storage.manifest import Manifest
from rig.storage.stamps import FrameStamp
from rig.storage.writer import RecordingWriter

WIDTH, HEIGHT = 1920, 1200
FRAMES, PASSES = 60, 5


def bayer_frames(paths: list[Path]) -> Iterator[Pixels]:
    strips, row = [], []
    for path in paths:
        colour = cv2.imread(str(path))
        mosaic = colour[: len(colour) // 2 * 2, : colour.shape[1] // 2 * 2, 1].copy()
        mosaic[::2, ::2], mosaic[1::2, 1::2] = colour[:-1:2, :-1:2, 2], colour[1::2, 1::2, 0]
        row.append(mosaic)
        if sum(part.shape[1] for part in row) >= WIDTH:
            strips.append(np.hstack([part[: min(map(len, row))] for part in row])[:, :WIDTH])
            row = []
    tall = np.vstack(strips)
    for top in range(0, len(tall) - HEIGHT + 1, HEIGHT):
        yield tall[top : top + HEIGHT].copy()


def with_stereorig(images: str, frames: list[Pixels], folder: Path) -> None:
    writer = RecordingWriter(folder, Manifest("", "software", 10, images, {"left": None}, {}, []), {}, Disk())
    for number, pixels in enumerate(frames):
        writer.write_frame("left", FrameStamp(*[number] * len(FrameStamp._fields)), pixels, "rggb")
        if number % 3 == 2:
            writer.sync()
    writer.close()


def with_mcap(frames: list[Pixels], folder: Path) -> None:
    with (folder / "frames.mcap").open("wb") as file:
        writer = Writer(file)
        writer.start("ros2")
        kind = writer.register_schema(IMAGE, "ros2msg", schema(IMAGE).definition.encode())
        channel = writer.register_channel("/left/image_raw", "cdr", kind)
        for number, pixels in enumerate(frames):
            writer.add_message(
                channel, number, b"".join(encode_image(number, "left", pixels, "rggb")), number
            )
        writer.finish()


def with_png(frames: list[Pixels], folder: Path) -> None:
    for number, pixels in enumerate(frames):
        cv2.imwrite(str(folder / f"{number}.png"), pixels)


def measure(write: Callable[[list[Pixels], Path], None], frames: list[Pixels]) -> tuple[float, float]:
    """MB of pixels for each second of processor time, and the compression ratio."""
    size = sum(pixels.nbytes for pixels in frames)
    with TemporaryDirectory(dir=".") as folder:
        started_s = time.process_time()
        write(frames, Path(folder))
        used_s = time.process_time() - started_s
        return size / used_s / 1e6, size / sum(path.stat().st_size for path in Path(folder).iterdir())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photographs", type=Path, nargs="+")
    distinct = list(bayer_frames(parser.parse_args().photographs))
    frames = [distinct[number % len(distinct)] for number in range(FRAMES)]
    writers = {images: partial(with_stereorig, images) for images in ("standard", "compact")}
    writers |= {"mcap": partial(with_mcap), "PNG": partial(with_png)}
    passes = [{name: measure(write, frames) for name, write in writers.items()} for _ in range(PASSES)]
    speeds = {name: statistics.median(each[name][0] for each in passes) for name in writers}
    print(f"{len(distinct)} distinct frames; median of {PASSES} passes")
    for name, speed in speeds.items():
        lead = speed / max(speeds["mcap"], speeds["PNG"])
        print(
            f"{name:9}{speed:6.0f} MB a processor second, {lead:4.1f} x the better peer; ratio {passes[0][name][1]:.2f}"
        )


if __name__ == "__main__":
    main()
