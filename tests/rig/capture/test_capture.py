import io
import json
import re
from dataclasses import replace

import cv2
import numpy as np
import pytest

import stereorig
from drivers.projector.patterns import Pattern
from foundation.errors import Cancelled, DeviceError, InputError, Refusal
from labeling.scene.sources import scene_source
from rig.capture.judging.movement import movement_between
from rig.settings.sections import FaultSection
from rig.simulation.devices.projectors import projector_sizes
from rig.simulation.world.casting.sensor import raw_frame
from rig.simulation.world.lab import LIGHTINGS, Arrangement, make_lab
from tests.rig.capture.labs import command, fault, lab_rig
from ui.cli.guiding import Guide, Left


def shots_of(folder):
    return stereorig.scene_shots(stereorig.open_recording(folder))


def paint(capture):
    capture.shoot_passive("lamp")
    capture.begin_painting()


def strike(capture, at_stage, at_step, **fault):
    """A progress callback with which a fault begins."""
    hardware = capture._live.hardware

    def progress(stage, done, total):
        if stage.startswith(at_stage) and done == at_step:
            section = FaultSection(**fault, start_s=hardware.true_ns() / 1e9)
            settings = hardware.scenario.settings.model_copy(update={"faults": (section,)})
            object.__setattr__(hardware.scenario, "rig", replace(hardware.scenario.rig, simulation=settings))

    return progress


def assert_textures_are_as_noted(rig, folder):
    """Renders afresh what each shot's note says was shown."""
    recording, sizes = stereorig.open_recording(folder), projector_sizes(rig)
    cameras = {name: (each.width, each.height) for name, each in rig.cameras.items()}
    view = make_lab(cameras, sizes).view("left", Arrangement(painted=True))
    for event in recording.journal.events_of("shot"):
        if event.facts["role"] == "textured":
            noted = event.facts["patterns"].items()
            slides = {
                name: Pattern("texture", p["seed"], p["cell_px"]).pixels(sizes[name]) for name, p in noted
            }
            wanted = raw_frame(view.light(LIGHTINGS["dark"], slides), "rggb", 8, 1.0, [0])
            found = recording[list(recording.table.times_ns).index(event.time_ns)].images["left"]
            assert cv2.absdiff(found, wanted).mean() < 2


def test_the_command_leads_through_a_scene(tmp_path):
    keys = {"p1": {"gate_camera": "left", "gate_inverted": True}, "p2": {"pjlink": "127.0.0.1"}}
    rig, out = lab_rig(tmp_path, projectors=3, keys=keys), tmp_path / "vase"
    summary = json.loads(command("capture", rig.path, out, "--json"))
    assert summary["complete"] and summary["painted"] and not summary["moved"]
    shots = shots_of(out)
    assert (shots.name, shots.passive, shots.white, shots.black) == ("vase", {"ceiling": 0, "lamp": 1}, 2, 3)
    assert shots.textured == (4, 5, 6, 7) and not shots.unlabelled and not shots.problems
    assert_textures_are_as_noted(rig, out)
    info = stereorig.describe_recording(stereorig.open_recording(out))
    assert not info.gaps and info.usable_frame_sets == 8
    assert cv2.imread(str(out / "review/lamp-left.jpg")).shape == (120, 160, 3)


def test_an_operator_s_answers(tmp_path, monkeypatch, capsys):
    answers = [
        "e 12000",
        "",
        "",
        "drop lamp",
        "Drop ceiling",
        "",
        "ceiling",
        "drop attic",
        "Café",
        "",
        "what?",
        "n",
        "q",
    ]
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO("\r\n".join(answers).encode())))
    with stereorig.open_capture(lab_rig(tmp_path, projectors=1), tmp_path / "out") as capture:
        with pytest.raises(Left):
            Guide(unattended=False, force=False).scene(capture, ["ceiling", "lamp"], paint=True)
        assert capture.exposure_us == 12000 and not capture.painted and not capture.complete
    assert list(shots_of(tmp_path / "out").passive) == ["ceiling", "Café"]
    assert "no passive shot 'attic'" in capsys.readouterr().err


def test_each_latency_is_measured_to_a_quarter_of_a_frame(tmp_path):
    with stereorig.open_capture(lab_rig(tmp_path, projectors=6), tmp_path / "out") as capture:
        true_ns = capture._live.hardware.projectors.latencies_ns
        for name, found_ms in capture.summary["latencies_ms"].items():
            assert -10 < found_ms - true_ns[name] / 1e6 < 27  # the simulator lights a frame by its middle


@pytest.mark.parametrize(
    ("faults", "words"),
    [
        (fault("nudged", amount_px=0.5), r"rig.* moved by 0\.[45]\d px"),
        (fault("object-moved", amount_px=1.0), "In left, an object 2.% across and 7.% down moved"),
    ],
)
def test_a_nudge_while_painting_is_caught(tmp_path, faults, words):
    with stereorig.open_capture(lab_rig(tmp_path, [faults], width=400), tmp_path / "out") as capture:
        paint(capture)
        if "object" in faults:
            assert not capture.check_unmoved().passed
        assert not capture.shoot_textures().passed and not capture.complete
    assert re.search(words, shots_of(tmp_path / "out").problems[0])


def test_a_movement_between_passive_shots_stops_the_painting(tmp_path):
    with stereorig.open_capture(lab_rig(tmp_path, width=320), tmp_path / "out") as capture:
        capture.shoot_passive("ceiling")
        capture._hand.arrangement = Arrangement(rig_turn_rad=(0.5 / 270, 0, 0))
        capture.shoot_passive("lamp")
        with pytest.raises(Refusal, match=r"between 'ceiling' and 'lamp'.*cannot be undone"):
            capture.begin_painting()
        capture.shoot_passive("ceiling")
        capture.begin_painting()
        with pytest.raises(Refusal, match="painted"):
            capture.shoot_passive("window")
    assert shots_of(tmp_path / "out").passive == {"ceiling": 2, "lamp": 1}


def test_changing_a_textured_scene_leaves_no_verdict_or_texture_of_the_old_one(tmp_path):
    with stereorig.open_capture(
        lab_rig(tmp_path, width=240, textures=2, projectors=1), tmp_path / "out"
    ) as capture:
        capture.shoot_passive("ceiling")
        capture._hand.arrangement = Arrangement(rig_turn_rad=(1 / 200, 0, 0))
        assert not capture.shoot_textures().passed
        assert not capture.shoot_passive("lamp").passed, "a shot that fits does not excuse one that does not"
        capture.discard_passive("ceiling")
        assert capture.complete
        capture.begin_painting()
        assert not capture.complete
    shots = shots_of(tmp_path / "out")
    assert not (shots.textured or shots.finished or shots.white)


def test_a_real_rig_s_lightings_need_an_operator(tmp_path):
    path = lab_rig(tmp_path).path
    path.write_text("[exposure]" + path.read_text().partition("[exposure]")[2].replace("usb", "emulator"))
    with pytest.raises(InputError, match="ceiling, lamp would be the same shot"):
        command("capture", path, tmp_path / "out", "--yes")


def test_saturated_and_unlit_regions_are_shown(tmp_path):
    with stereorig.open_capture(lab_rig(tmp_path, projectors=1), tmp_path / "out") as capture:
        capture.set_exposure(60_000)
        review = capture.shoot_passive("ceiling")
        assert "saturated" in review.findings[0].text
        assert (review.pictures["ceiling"]["left"][25, 50] < [100, 100, 256]).all()
        capture.set_exposure(16_667)
        assert capture.shoot_passive("ceiling").findings[0].level == "ok"
        review = capture.shoot_textures()
        assert "unlit" in review.findings[0].text and review.pictures["the textures"]["left"][0, 150, 0] > 150


@pytest.mark.parametrize(
    ("kind", "words"),
    [
        ("unplugged", "p2 was unplugged"),
        ("frozen", "p2 did not show the next texture"),
        ("wrong-screen", "p2 did not show the next texture"),
        ("swapped", "p1 and p2 did not show the next texture"),
    ],
)
def test_a_failing_projector_stops_the_capture_which_can_be_resumed(tmp_path, kind, words):
    rig, out = lab_rig(tmp_path, width=160 if kind == "unplugged" else 280), tmp_path / "out"
    with (
        pytest.raises(DeviceError, match=f"{words}.* is kept in"),
        stereorig.open_capture(rig, out) as capture,
    ):
        paint(capture)
        capture.shoot_textures(strike(capture, "Shooting", 2, kind=kind, sensor="p2"))
    before = shots_of(out)
    assert list(before.passive) == ["lamp"] and len(before.textured) == 2 and before.painted
    if kind == "frozen":
        with stereorig.open_capture(rig, out) as capture:
            assert capture.resumed and capture.shoot_textures().passed and capture.complete
        assert shots_of(out).textured[:2] == before.textured and len(shots_of(out).textured) == 4
        assert not stereorig.describe_recording(stereorig.open_recording(out)).gaps
        assert_textures_are_as_noted(rig, out)


@pytest.mark.parametrize(
    ("faults", "keys", "words"),
    [
        ([fault("unplugged", "p2")], {}, "p2: its screen 2 is not connected"),
        ([fault("frozen", "p2")], {}, "p2: screen 2 .* went white, and no camera saw it"),
        ([fault("wrong-screen", "p2")], {}, "p2: .* mapped to the wrong screen"),
        ([], {"p2": {"screen": 0}}, "p2 has 256 x 160 pixels, but is mapped to screen 0"),
        ([], {"p2": {"screen": "eDP-1", "width": 1920, "height": 1200}}, "no camera saw it"),
        ([], {"p2": {"screen": "dp-1"}}, "both mapped to screen 1"),
        (
            [],
            {"p1": {"screen": 2, "gate_camera": "left"}, "p2": {"screen": 1, "gate_camera": "right"}},
            "wrong screen",
        ),
    ],
)
def test_a_projector_that_is_dead_or_mismapped_is_found_before_any_shot(tmp_path, faults, keys, words):
    rig = lab_rig(tmp_path, faults, keys=keys)
    with pytest.raises(DeviceError, match=words), stereorig.open_capture(rig, tmp_path / "out"):
        pass
    assert not (tmp_path / "out").exists()


def test_screens_that_swap_during_the_pause_are_found(tmp_path):
    with (
        pytest.raises(DeviceError, match="swapped"),
        stereorig.open_capture(lab_rig(tmp_path), tmp_path / "out") as capture,
    ):
        paint(capture)
        capture.shoot_textures(strike(capture, "Trying", 0, kind="swapped", sensor="p1"))


def test_a_capture_that_was_cut_off_resumes_without_textures_from_before_a_nudge(tmp_path):
    rig, out = lab_rig(tmp_path, width=240, projectors=1), tmp_path / "out"

    def cancel(stage, done, total):
        if stage == "Shooting textures" and done == 3:
            raise Cancelled

    with pytest.raises(Cancelled), stereorig.open_capture(rig, out) as capture:
        paint(capture)
        capture.shoot_textures(cancel)
    segment = out / "segment_00000.mcap"
    segment.write_bytes(segment.read_bytes()[:-20_000])
    before = shots_of(out)
    assert len(before.textured) == 2
    assert not before.problems
    assert "was cut off" in " ".join(
        scene_source(stereorig.open_recording(out), None, None, None, True).notes
    )
    nudged = lab_rig(tmp_path, [fault("nudged")], 1, width=240)
    with pytest.raises(Cancelled), stereorig.open_capture(nudged, out) as capture:
        capture.shoot_textures(cancel)
    assert not set(shots_of(out).textured) & set(before.textured)
    assert "moved by 0.5" in shots_of(out).problems[0]  # although this run did not finish either


def test_unlabelled_pairs_need_no_projector_and_add_up(tmp_path):
    rig, out = lab_rig(tmp_path, projectors=0), tmp_path / "out"
    asked = command("capture", rig.path, out, "--unlabelled", "--count", 2, "--json")
    assert json.loads(asked)["passive"] == ["0001", "0002"]
    with stereorig.open_capture(rig, out, "unlabelled") as capture:
        capture.shoot_passive()
    assert shots_of(out).unlabelled and shots_of(out).passive == {"0001": 0, "0002": 1, "0003": 2}
    assert json.dumps(stereorig.describe_recording(stereorig.open_recording(out)).summary)


def test_what_does_not_belong_together_is_refused(tmp_path):
    rig, out = lab_rig(tmp_path), tmp_path / "out"
    with stereorig.open_capture(rig, out, "unlabelled") as capture:
        capture.shoot_passive()
        with (
            pytest.raises(InputError, match="another stereorig"),
            stereorig.open_capture(rig, out, "unlabelled"),
        ):
            pass
    (tmp_path / "notes").mkdir()
    (tmp_path / "notes/thesis.txt").write_text("mine")
    for arguments, words in [
        ((rig, out), "capture of unlabelled pairs"),
        ((lab_rig(tmp_path, width=192), out, "unlabelled"), "other cameras"),
        ((rig, tmp_path / "notes"), "already exists"),
        ((rig, tmp_path / "new", "scene", "../up"), "cannot name a scene"),
        ((lab_rig(tmp_path, projectors=0), tmp_path / "new"), "--unlabelled"),
    ]:
        with pytest.raises(InputError, match=words), stereorig.open_capture(*arguments):
            pass
    assert shots_of(out).passive == {"0001": 0}


def test_half_a_pixel_shows_between_real_pictures_under_other_light(data):
    folder = data / "structured-light/stereo-graycode-bag/left"
    first, second = (cv2.imread(str(folder / f"{number}.png"), cv2.IMREAD_GRAYSCALE) for number in (10, 12))
    still = movement_between(first, second, same_light=False)
    assert still.rig_px < 0.1 and not still.moved.any()
    nudged = cv2.warpAffine(
        second, np.array([[1, 0, 0.5], [0, 1, 0]]), first.shape[::-1], flags=cv2.INTER_CUBIC
    )
    assert movement_between(first, nudged, same_light=False).rig_px == pytest.approx(0.5, abs=0.15)
