"""Our own recordings: whole, cut, damaged and repaired, as we and other people's readers see them."""

import json
import os
import resource
import shutil
from functools import partial

import numpy as np
import pytest
from mcap.reader import make_reader
from mcap_ros2.decoder import DecoderFactory
from rosbags.highlevel import AnyReader

import stereorig
from rig.simulation.footage import LoopedFootage
from rig.storage.manifest import Manifest
from rig.storage.occupancy import occupy
from rig.storage.writer import RecordingWriter
from tests.rig.drives import drive, true_ns


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    controls = stereorig.Controls()
    controls.mark("<b>café</b> $x$")
    return drive(tmp_path_factory.mktemp("whole"), 3, recording={"segment_s": 1}, controls=controls)


@pytest.fixture
def copy(original, tmp_path):
    return shutil.copytree(original.recording.paths[0], tmp_path / "Straße 7")


def frames(recording):
    return [(name, true_ns(image)) for frame_set in recording for name, image in frame_set.images.items()]


def foreign_counts(folder):
    with AnyReader([folder]) as bag:
        counts = dict.fromkeys(bag.topics, 0)
        for connection, _, data in bag.messages():
            bag.deserialize(data, connection.msgtype)
            counts[connection.topic] += 1
        assert counts == {topic: found.msgcount for topic, found in bag.topics.items()}
    decoded = 0
    for path in folder.glob("*.mcap"):
        with path.open("rb") as file:
            reader = make_reader(file, validate_crcs=True, decoder_factories=[DecoderFactory()])
            decoded += sum(1 for _ in reader.iter_decoded_messages())
    assert decoded == sum(counts.values())
    return counts


def spoil(path, offset, size=1):
    with path.open("r+b") as file:
        file.seek(offset)
        data = file.read(size)
        file.seek(offset)
        file.write(bytes(byte ^ 0xFF for byte in data))


def test_rosbags_and_mcap_read_it(original):
    recording = original.recording
    counts = foreign_counts(recording.paths[0])
    assert counts["/left/image_raw"] == len(recording)
    assert counts["/lidar/packets"] == len(recording.lidars["lidar"])
    with AnyReader([recording.paths[0]]) as bag:
        connection, _, data = next(bag.messages(bag.topics["/right/image_raw"].connections))
        image = bag.deserialize(data, connection.msgtype)
    assert (image.encoding, image.step) == ("bayer_rggb8", 64)
    assert np.array_equal(image.data.reshape(40, 64), recording[0].images["right"])
    stamp_ns = image.header.stamp.sec * 10**9 + image.header.stamp.nanosec
    assert stamp_ns == recording.cameras["right"].times_ns[0]


def test_each_segment_stands_alone(original, tmp_path):
    segments = original.recording.journal.segments
    assert len(segments) >= 3
    alone = stereorig.open_recording(shutil.copy(segments[1], tmp_path / "mine.mcap"))
    assert {"rig.toml", "left.pfs", "right.pfs", "lidar.yaml"} <= alone.journal.files.keys()
    assert (
        len(alone[3].scan) > 100_000
        and alone[3].pose is not None
        and set(alone[3].images) == {"left", "right"}
    )
    assert not stereorig.describe_recording(alone).gaps


def test_poses_follow_the_true_route(original):
    from rig.simulation.world.route import vehicle_motion

    recording = original.recording
    true_s = [true_ns(frame_set.images["left"]) / 1e9 for frame_set in recording]
    truth, found = vehicle_motion("street", true_s).T_world_vehicle, np.array([f.pose for f in recording])
    assert np.abs((found - found[0])[:, :3, 3] - (truth - truth[0])[:, :3, 3]).max() < 2e-3
    assert np.abs(found[:, :3, :3] - truth[:, :3, :3]).max() < 1e-4


@pytest.mark.parametrize("zeros", [0, 70_000])
def test_a_recording_cut_anywhere_opens_and_is_repaired(original, copy, zeros):
    *_, last = sorted(copy.glob("*.mcap"))
    whole, everything, kept = last.read_bytes(), frames(original.recording), []
    for size in [0, 5, 40, 700, *np.linspace(20_000, len(whole) - 1, 9, dtype=int)]:
        last.write_bytes(whole[:size] + bytes(zeros))
        (copy / "metadata.yaml").unlink(missing_ok=True)
        cut = stereorig.open_recording(copy)
        before = frames(cut)
        assert set(before) <= set(everything) and "not finished" in cut.notes[0]
        assert {gap.cause for gap in stereorig.describe_recording(cut).gaps} <= {"cut-off"}
        kept.append(len(before))
        stereorig.repair_recording(copy)
        repaired = stereorig.describe_recording(stereorig.open_recording(copy), verify=True)
        assert frames(repaired.recording) == before and repaired.damage == [] and not repaired.recording.notes
    assert kept == sorted(kept) and kept[0] < kept[-1] == len(everything)
    assert foreign_counts(copy)["/left/image_raw"] == len(original.recording)


def test_a_lone_segment_cut_before_its_first_chunk_is_empty(copy):
    for path in sorted(copy.iterdir())[3:]:
        path.unlink()
    (copy / "segment_00000.mcap").write_bytes(b"\x89MCA")
    assert stereorig.describe_recording(stereorig.open_recording(copy)).summary["frame_sets"] == 0


@pytest.mark.filterwarnings("ignore:.*is damaged at byte")
@pytest.mark.parametrize("within", [3, 60], ids=["its length", "its data"])
@pytest.mark.parametrize("finished", [True, False])
def test_one_damaged_chunk_costs_that_chunk_alone(original, copy, cli, within, finished):
    stamp = original.recording.journal.stamps["right"][14]
    path = copy / f"segment_{stamp['segment']:05d}.mcap"
    spoil(path, stamp["chunk"] + within)
    if not finished:
        path.write_bytes(path.read_bytes()[:-10])
    expected = [frame for frame in frames(original.recording) if frame != frames(original.recording)[29]]
    assert frames(stereorig.open_recording(copy)) == expected

    report = cli("info", copy, "--verify", "--json", status=1).json
    assert [(gap["sensor"], gap["count"], gap["cause"]) for gap in report["gaps"]] == [
        ("right", 1, "damaged")
    ]
    assert report["verified"] is False and path.name in report["damage"][0]

    (set_aside,) = stereorig.repair_recording(copy).set_aside
    info = stereorig.describe_recording(stereorig.open_recording(copy), verify=True)
    assert frames(info.recording) == expected and info.damage == [] and set_aside.stat().st_size > 100
    assert [gap.cause for gap in info.gaps] == ["damaged"]
    assert foreign_counts(copy)["/right/image_raw"] == len(original.recording) - 1


def test_a_damaged_image_names_its_file_and_spares_an_export(original, copy, cli, tmp_path):
    stamp = original.recording.journal.stamps["left"][2]
    spoil(copy / "segment_00000.mcap", stamp["chunk"] + 60)
    with pytest.raises(stereorig.DamagedItem, match=r"segment_00000\.mcap is damaged.*one image of left"):
        stereorig.open_recording(copy)[2].images["left"]
    for kind in ("kitti", "mcap"):
        result = cli("export", copy, tmp_path / kind, "--format", kind, "--frames", "0-4", "--json").json
        assert result["frame_sets"] >= 4 and "damaged" in " ".join(result["notes"])


def test_verify_sees_any_changed_byte_and_no_damage_stops_a_replay(original, copy):
    path = copy / "segment_00001.mcap"
    size, everything = path.stat().st_size, frames(original.recording)
    random = np.random.default_rng(1)
    for offset in [0, 12, 50, 300, size - 1, size - 20, size - 200, *random.integers(size, size=12)]:
        spoil(path, offset)
        info = stereorig.describe_recording(stereorig.open_recording(copy), verify=True)
        assert info.damage, offset
        assert len(frames(info.recording)) >= len(everything) - 1
        spoil(path, offset)
    assert stereorig.describe_recording(stereorig.open_recording(copy), verify=True).damage == []


@pytest.mark.parametrize("which", [0, 1, -1])
def test_a_segment_that_was_not_copied_is_missed(copy, which):
    sorted(copy.glob("*.mcap"))[which].unlink()
    info = stereorig.describe_recording(stereorig.open_recording(copy), verify=True)
    assert "missing" in info.damage[0]
    assert stereorig.describe_recording(info.recording).verdict.startswith("It is NOT whole.")
    assert {gap.cause for gap in info.gaps} <= {"damaged", "cut-off"} and (info.gaps or which != 1)


def test_repair_leaves_a_whole_recording_alone_and_refuses_one_in_use(copy):
    before = {path: (path.stat().st_mtime_ns, path.read_bytes()) for path in copy.iterdir()}
    assert not stereorig.repair_recording(copy).rewritten
    assert before == {path: (path.stat().st_mtime_ns, path.read_bytes()) for path in copy.iterdir()}
    occupy(copy)
    with pytest.raises(stereorig.InputError, match="being written"):
        stereorig.repair_recording(copy)


def test_segments_of_two_recordings_are_not_mixed(copy, tmp_path):
    other = drive(tmp_path, 0.5, mode="software", lidar=False, imu=None).recording.journal.segments[0]
    shutil.copy(other, copy / "segment_00009.mcap")
    with pytest.raises(stereorig.InputError, match="different recordings"):
        stereorig.open_recording(copy)


def test_a_newer_version_is_refused_by_name(original):
    values = json.loads(original.recording.journal.manifest.to_json())
    with pytest.raises(stereorig.InputError, match="version 2"):
        Manifest.from_json(json.dumps(values | {"version": 2}).encode(), "it")


@pytest.mark.parametrize("pixel_format", ["BayerRG8", "Mono12", "BayerRG12p"])
def test_compact_images_come_back_exact_and_export_as_standard(tmp_path, cli, pixel_format):
    options = {"cameras": {"left": {"pixel_format": pixel_format}}, "mode": "gps-clock", "lidar": False}
    standard, compact = (
        drive(tmp_path / images, 0.5, recording={"images": images}, **options).recording
        for images in ("standard", "compact")
    )
    cli("export", compact.paths[0], tmp_path / "out.mcap", "--format", "mcap")
    exported = stereorig.open_recording(tmp_path / "out.mcap")
    assert len(standard) == 5 and foreign_counts(compact.paths[0])["/left/image_compact"] == 5
    for sets in zip(standard, compact, exported, strict=True):
        assert all(np.array_equal(sets[0].images["left"], other.images["left"]) for other in sets[1:])
        assert all(np.array_equal(sets[0].colour("left"), other.colour("left")) for other in sets[1:])


def test_the_report_is_one_page_in_which_text_stays_text(copy, cli, tmp_path):
    printed = cli("info", copy, "--report", tmp_path / "report.html").stdout
    page = (tmp_path / "report.html").read_text()
    assert "<b>café</b> $x$" in printed and "&lt;b&gt;café&lt;/b&gt; $x$" in page and "<b>" not in page
    assert page.count("data:image/png") == 2 and "http" not in page.split("data:image")[0]


def test_a_segment_cut_short_by_a_bad_copy_stays_explained(copy):
    path = copy / "segment_00001.mcap"
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    for _ in ("as it is", "repaired"):
        gaps = stereorig.describe_recording(stereorig.open_recording(copy)).gaps
        assert {(gap.sensor, gap.cause) for gap in gaps} == {
            (n, "damaged") for n in ("left", "right", "lidar", "imu")
        }
        stereorig.repair_recording(copy)


@pytest.mark.parametrize("images", ["standard", "compact"])
def test_large_noisy_frames_are_read_alike_by_us_and_by_others(tmp_path, images):
    noise = np.random.default_rng(0).integers(4096, size=(2, 512, 640), dtype=np.uint16)
    done = drive(
        tmp_path,
        0.3,
        prepare=lambda hardware: setattr(hardware, "footage", LoopedFootage({"left": noise})),
        cameras={"left": {"width": 640, "height": 512, "pixel_format": "BayerRG12"}},
        mode="gps-clock",
        lidar=False,
        recording={"images": images},
    )
    assert sum(np.array_equal(f.images["left"], frame) for f in done.recording for frame in noise) == 3
    assert foreign_counts(tmp_path / "drive")["/left/frame_stamp"] == 3


@pytest.mark.parametrize("command", [("info", "--report"), ("export", "--format", "mcap")])
def test_no_output_replaces_a_segment_of_its_source(copy, cli, command):
    segment = copy / "segment_00001.mcap"
    before = segment.read_bytes()
    assert "the input" in cli(command[0], copy, *command[1:], segment, "--overwrite", status=2).stderr
    assert segment.read_bytes() == before


def test_a_repair_with_no_room_says_so_and_harms_nothing(copy, cli):
    segment = copy / "segment_00001.mcap"
    segment.write_bytes(before := segment.read_bytes()[:-100])
    names = sorted(copy.iterdir())
    limit = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (len(before) // 2,) * 2)
    errors = cli("repair", copy, status=2, preexec_fn=limit).stderr
    assert f"{segment} could not be rewritten" in errors and "needs room" in errors
    assert segment.read_bytes() == before and sorted(copy.iterdir()) == names


def test_a_copy_without_its_metadata_fails_verifying_until_repaired(copy):
    def damage():
        return stereorig.describe_recording(stereorig.open_recording(copy), verify=True).damage

    (copy / "metadata.yaml").unlink()
    assert "metadata.yaml is missing" in damage()[0]
    stereorig.repair_recording(copy)
    (copy / "metadata.yaml").write_bytes((copy / "metadata.yaml").read_bytes()[:500])
    assert "metadata.yaml does not list every segment" in damage()[0]
    stereorig.repair_recording(copy)
    assert not damage()


def test_verifying_flushes_each_segment_and_reads_it_from_the_disk(copy, monkeypatch):
    calls = []
    for name in ("fsync", "posix_fadvise"):
        monkeypatch.setattr(os, name, lambda *_, name=name: calls.append(name))
    info = stereorig.describe_recording(stereorig.open_recording(copy), verify=True)
    count = len(info.recording.journal.segments)
    assert calls == ["fsync", "posix_fadvise"] * count and f"is whole ({count} segments" in info.assurance


def test_a_caveat_of_the_hardware_reaches_every_reader(tmp_path):
    done = drive(
        tmp_path,
        0.2,
        lambda hardware: setattr(hardware, "caveat", "It repeats."),
        lidar=False,
        mode="software",
    )
    assert done.recording.notes == ["It repeats."]


def test_copy_goes_into_a_folder_that_exists_and_harms_nothing_there(copy, cli, tmp_path):
    assert "Mount its disk" in cli("copy", copy, tmp_path / "usb", status=2).stderr
    (tmp_path / "usb").mkdir()
    (tmp_path / "usb/other.txt").touch()
    said = cli("copy", copy, tmp_path / "usb").stdout
    assert "the recording is whole" in said and "on the same disk" in said
    assert {path.name for path in (tmp_path / "usb").iterdir()} == {"other.txt", copy.name}
    spoil(copy / "segment_00001.mcap", 20_000)
    (tmp_path / "second").mkdir()
    assert "Keep" in cli("copy", copy, tmp_path / "second", "--json", status=1).json["cautions"][0]


def test_a_copy_replaces_no_other_recording_and_no_better_copy(copy, tmp_path):
    out = shutil.copytree(copy, tmp_path / "usb/drive")
    other = drive(tmp_path, 0.2, lidar=False, mode="software").recording.paths[0]
    assert not stereorig.copy_recording(copy, out, overwrite=True).damage
    spoil(copy / "segment_00001.mcap", 20_000)
    for source, target, overwrite, words in (
        (copy, out, False, "a copy already"),
        (copy, out, True, "may be the better one"),
        (other, out, True, "another recording of that name"),
        (other, out.parent, True, "holds the recording"),
        (other, out / "drive", False, "itself a recording"),
    ):
        with pytest.raises(stereorig.InputError, match=words):
            stereorig.copy_recording(source, target, overwrite)
    assert not stereorig.describe_recording(stereorig.open_recording(out), verify=True).damage


def test_a_copy_replaces_nothing_that_the_original_lacks(copy, tmp_path):
    (dataset := tmp_path / "one/drive").mkdir(parents=True)
    earlier = shutil.copytree(copy, tmp_path / "two/drive")
    for out, words in ((dataset, "is no recording"), (earlier, "notes.txt is not in")):
        (out / "notes.txt").touch()
        with pytest.raises(stereorig.InputError, match=words):
            stereorig.copy_recording(copy, out, overwrite=True)
        assert (out / "notes.txt").exists()


def test_a_copy_that_cannot_end_leaves_nothing(copy, tmp_path, monkeypatch):
    def cancel(stage, done, total):
        raise KeyboardInterrupt

    (usb := tmp_path / "usb").mkdir()
    with pytest.raises(KeyboardInterrupt):
        stereorig.copy_recording(copy, usb / "drive", progress=cancel)
    recorder = occupy(copy)
    with pytest.raises(stereorig.InputError, match="being written"):
        stereorig.copy_recording(copy, usb / "drive")
    os.close(recorder)
    assert not any(usb.iterdir())
    (usb / ".stereorig-unfinished-x").mkdir()
    full = shutil.disk_usage(usb)._replace(free=1000)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: full)
    with pytest.raises(stereorig.InputError, match=r"has room for 0 MB.*unfinished-x is left"):
        stereorig.copy_recording(copy, usb / "drive")


@pytest.mark.parametrize("export", ["export_kitti", "export_mcap"])
def test_an_export_never_replaces_recordings(original, copy, export):
    for out, words in ((copy, "is a recording"), (copy.parent, "holds the recording")):
        with pytest.raises(stereorig.InputError, match=words):
            getattr(stereorig, export)(original.recording, out, overwrite=True)


def test_a_read_only_recording_and_a_folder_of_recordings_get_advice(copy, monkeypatch):
    with pytest.raises(stereorig.InputError, match="folder of recordings: Straße 7"):
        stereorig.open_recording(copy.parent)
    (copy.parent / "dataset.json").touch()
    with pytest.raises(stereorig.InputError, match="is a labelled dataset"):
        stereorig.open_recording(copy.parent)
    spoil(copy / "segment_00001.mcap", 20_000)
    monkeypatch.setattr(os, "access", lambda path, mode: False)  # as root may write anywhere
    with pytest.raises(stereorig.InputError, match="Repair a copy"):
        stereorig.repair_recording(copy)


def test_a_closed_writer_counts_each_segment_once(tmp_path, monkeypatch):
    closed, close = [], RecordingWriter.close
    monkeypatch.setattr(RecordingWriter, "close", lambda writer: closed.append(writer) or close(writer))
    drive(tmp_path, 2, recording={"segment_s": 1})
    assert closed[-1].total_bytes == sum(each.stat().st_size for each in tmp_path.glob("drive/*.mcap"))
