import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from foundation.errors import InputError
from rig.settings import sections
from rig.settings.rig_file import load_rig, parse_rig, template
from tests.conftest import ROOT

VEHICLE = template("vehicle")


@pytest.mark.parametrize(("kind", "cameras"), [("vehicle", 2), ("lab", 3)])
def test_init_and_the_examples_give_the_real_rigs(tmp_path, cli, kind, cameras):
    cli("init", kind, tmp_path / "rig.toml")
    written, example = load_rig(tmp_path / "rig.toml"), load_rig(ROOT / f"examples/simulated-{kind}.toml")
    assert len(written.cameras) == cameras and written.simulation is None and example.simulation
    assert [(c.width, c.height) for c in written.cameras.values()] == [
        (c.width, c.height) for c in example.cameras.values()
    ]


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        (
            "packet_size",
            "paket_size",
            r"\[sensors.left\], `paket_size` is not a known key. Did you mean `packet_size`",
        ),
        ("[trigger]", "[triger]", "Did you mean `trigger`"),
        ("version = 1", "version = 2", "version 2.*Upgrade"),
        ("rate_hz = 10", "rate_hz = 10,5", "not valid TOML.*line 9"),
        ('"00000001"', "00000001", "It reads: serial = 00000001 .*in straight quotes"),
        ('"/dev/ttyUSB0"', r'"C:\Users"', "not with backslashes"),
        ("version = 1", "version =\xa01", "no-break space"),
        ("[sensors.right]", "[sensors.left]", "may appear once"),
        ("rate_hz = 10", "rate_hz = nan", "`rate_hz` = nan cannot be used"),
        ('"00000002"', '"00000001"', "two cameras have the serial 00000001"),
        ('serial = "00000001"', "", "`serial` is missing"),
        ('"BayerRG8"', '"RGB8"', "not a raw format"),
        ('kind = "lidar"', 'kind = "radar"', "has kind = 'radar'"),
        ("sensors.left", 'sensors."../x"', "cannot name a sensor"),
        ("sensors.right", "sensors.LEFT", "differ only in letter case"),
        ("# calibration", "calibration", "calibration.json does not exist"),
        ("longest_us = 2000", "longest_us = 95000", "does not fit 10 Hz"),
        ("baud = 115200", "port = 3000", "either `serial_port`, or `port`"),
    ],
)
def test_a_mistake_gets_a_sentence(old, new, words):
    with pytest.raises(InputError, match=words):
        parse_rig(VEHICLE.replace(old, new, 1), Path("rig.toml"))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_as_people_save_it_means_the_same(tmp_path, encoding):
    typed = (
        VEHICLE.replace('"gige"', '"GigE"')
        .replace("lidar-forward", "Lidar_Forward")
        .replace("rate_hz", "Rate-Hz")
    )
    path = tmp_path / "Prüfstand.TOML"
    path.write_text(typed.replace('"BayerRG8"', '"bayerrg8"'), encoding=encoding, newline="\r\n")
    assert replace(load_rig(path), text="") == replace(parse_rig(VEHICLE, path), text="")


_VALUES = st.sampled_from(
    ["-1", "0", "1e300", "inf", "true", '""', '"~x/\\u0000"', "[]", "[1, 2]", "{}", "1979-05-27"]
)


@given(st.lists(st.tuples(st.integers(0, 40), _VALUES), max_size=3), st.booleans())
def test_any_value_parses_or_gets_a_sentence(changes, uncommented):
    text = re.sub(r"(?m)^# (\w+ = )", r"\1", VEHICLE) if uncommented else VEHICLE
    lines = text.splitlines()
    keyed = [number for number, line in enumerate(lines) if re.match(r"\w+ = ", line)]
    for place, value in changes:
        number = keyed[place % len(keyed)]
        lines[number] = f"{lines[number].split()[0]} = {value}"
    with suppress(InputError):
        rig = parse_rig("\n".join(lines), Path("rig.toml"))
        assert rig.trigger.period_ns > 0 and len(rig.cameras) == 2


@pytest.mark.parametrize("path", ["~nobody-at-all/x", "a\\u0000b", "x" * 5000])
def test_an_impossible_path_gets_a_sentence(path):
    with pytest.raises(InputError, match="`calibration`"):
        parse_rig(f'calibration = "{path}"\n{VEHICLE}', Path("rig.toml"))


def test_the_manual_explains_every_key():
    manual = (ROOT / "docs/rig-file.md").read_text() + (ROOT / "docs/simulation.md").read_text()
    keys = {key for section in sections.Section.__subclasses__() for key in section.model_fields}
    assert not [key for key in keys - {"sensors"} if f"`{key}`" not in manual and f"[{key}]" not in manual]


def test_another_encoding_is_refused_with_its_line(tmp_path):
    (tmp_path / "rig.toml").write_text("version = 1\n# 40 °C\n", encoding="cp1252")
    with pytest.raises(InputError, match="not UTF-8 text, from line 2"):
        load_rig(tmp_path / "rig.toml")


def test_the_vehicle_file_can_be_rehearsed_as_it_says():
    assert parse_rig(VEHICLE.replace("# [simulation]", "[simulation]"), Path("rig.toml")).simulation
