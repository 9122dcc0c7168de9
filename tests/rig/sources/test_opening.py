import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from foundation.errors import InputError
from rig.sources.opening import open_recording


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def touch(*names):
    for name in names:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(b"content")


@pytest.fixture
def readers(monkeypatch):
    """Each reader answers with its own name and its arguments."""
    modules = {
        "native.reader": "open_native",
        "bags.reader": "open_bag",
        "captures.reader": "open_capture",
        "captures.ncom": "open_ncom",
    }
    for module, function in modules.items():
        reader = SimpleNamespace(is_native=lambda path: "ours" in str(path))
        setattr(
            reader,
            function,
            lambda *arguments, function=function: SimpleNamespace(call=(function, *arguments)),
        )
        monkeypatch.setitem(sys.modules, f"rig.sources.{module}", reader)


@pytest.mark.parametrize(
    ("file", "source", "reader"),
    [
        ("ours/0.mcap", "ours", "open_native"),
        ("ours/0.MCAP", "ours/0.MCAP", "open_native"),
        ("theirs/0.mcap", "theirs", "open_bag"),
        ("theirs/metadata.yaml", "theirs", "open_bag"),
        ("ours/0.db3", "ours", "open_bag"),
        ("a.Bag", "a.Bag", "open_bag"),
        ("a.db3", "a.db3", "open_bag"),
        ("speed=30.PCAP", "speed=30.PCAP", "open_capture"),
        ("a.pcapng", "a.pcapng", "open_capture"),
        ("a.cap", "a.cap", "open_capture"),
    ],
)
def test_each_kind_reaches_its_reader(readers, file, source, reader):
    touch(file)
    assert open_recording(source).call == (reader, Path(source), None)
    assert open_recording([Path(source)], "db.xml").call == (reader, Path(source), Path("db.xml"))


def test_home_is_expanded(readers, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    touch("a.NCOM")
    assert open_recording("~/a.NCOM").call == ("open_ncom", tmp_path / "a.NCOM")


def test_loose_files_may_be_a_string_a_list_or_a_mapping():
    cv2.imwrite("7.png", np.zeros((2, 3), np.uint8))
    for source in ("left=*.png", ["left=*.png"], ("left=*.png",), {"left": Path("*.png")}):
        assert open_recording(source)[0].images["left"].shape == (2, 3)


@pytest.mark.parametrize(
    ("files", "source", "message"),
    [
        ([], "gone.bag", "gone.bag does not exist. A source is"),
        ([], "", "No source"),
        ([], [], "No source"),
        ([], ".", "is an empty folder"),
        ([], "x" * 5000, "cannot be read"),
        ([], "l/*.png", r"left='l/\*.png'"),
        (["drive_01.pcap"], "drive01.pcap", "Did you mean drive_01.pcap"),
        (["notes.docx"], "notes.docx", "notes.docx is a .docx file"),
        (["a.zip"], "a.zip", "Unpack it"),
        (["a.pcd"], "a.pcd", "lidar=a.pcd"),
        (["bag/metadata.yaml"], "bag/metadata.yaml", "Open its folder, bag"),
        (["shots/1.JPG"], "shots", r"left='shots/\*.JPG'"),
        (["shots/l/1.png"], "shots", r"left='shots/l/\*.png'"),
        (["runs/a.pcap", "runs/b.bag"], "runs", "holds a.pcap, b.bag"),
        (["1.png", "2.png"], ["1.png", "2.png"], "1.png is one of several sources"),
        (["1.png"], ["left=1.png", "Left=1.png"], "given twice"),
        (["1.png"], ["a=1.png", "../up=1.png"], "cannot name a sensor"),
        (["day/d1/oxts/timestamps.txt", "day/d2/image_02/data/0.png"], "day", "2 KITTI drives: d1, d2"),
        (["d1/oxts/data/readme"], "d1", "hold no frames"),
    ],
)
def test_what_is_no_source_is_named_with_what_would_work(files, source, message):
    touch(*files)
    with pytest.raises(InputError, match=message):
        open_recording(source)


def test_an_empty_file_and_a_pipe_are_refused_unread():
    Path("empty.pcap").touch()
    os.mkfifo("pipe.pcap")
    with pytest.raises(InputError, match=r"empty\.pcap is empty"):
        open_recording("empty.pcap")
    with pytest.raises(InputError, match="a device or a pipe"):
        open_recording("pipe.pcap")


def test_replay_imports_nothing_slow(data):
    script = (
        "import sys; from rig.sources.opening import open_recording as load;"
        "frame = load(sys.argv[1])[59]; frame.scan, frame.pose, frame.images['left'];"
        "load(sys.argv[2])[0].scan; print(*sys.modules)"
    )
    arguments = [data / "kitti/raw/2011_09_26", f"lidar={data}/lidar-board/acfr-vlp16/pcd/*.pcd"]
    modules = set(subprocess.check_output([sys.executable, "-c", script, *arguments], text=True).split())
    assert "cv2" in modules and not modules & {"scipy", "numba", "rosbags"}
