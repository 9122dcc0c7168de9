from pathlib import Path

import numpy as np
import pytest
import velodyne_decoder as vd
import yaml
from hypothesis import given
from hypothesis import strategies as st

from drivers.velodyne.laser_table import read_laser_table, table_or_model
from foundation.errors import InputError

GEOMETRY = ["rot_correction", "vert_correction", "dist_correction", "dist_correction_x", "dist_correction_y"]
GEOMETRY += ["vert_offset_correction", "horiz_offset_correction", "focal_distance", "focal_slope"]
BUNDLED = Path(vd.__file__).parent / "calibrations"


def numbers(text):
    lasers = sorted(yaml.load(text, yaml.CSafeLoader)["lasers"], key=lambda laser: laser["laser_id"])
    return np.array([[laser.get(name, 0) for name in GEOMETRY] for laser in lasers], float)


def old_xml(lasers=16, enabled=16):
    """As the first units came: no near or focal corrections."""
    entry = "<item><px><id_>{0}</id_><vertCorrection_>{0}</vertCorrection_></px></item>"
    points = "".join(map(entry.format, range(lasers)))
    flags = "".join(f"<item>{int(n < enabled)}</item>" for n in range(lasers))
    lists = f"<points_>{points}</points_><enabled_>{flags}</enabled_>"
    return f"<boost><DB><distLSB_>0.2</distLSB_>{lists}</DB></boost>"


def test_factory_files_convert_to_the_published_yaml(data):
    folder = data / "velodyne/calibration"
    for xml, published in [
        ("hdl64e_s3_veloview_db.xml", BUNDLED / "HDL-64E_S3-VeloView.yml"),
        ("hdl64e_s2.1_sztaki_db.xml", folder / "hdl64e_s2.1_sztaki.yaml"),
    ]:
        assert np.abs(numbers(read_laser_table(folder / xml)) - numbers(published.read_text())).max() < 1e-6


def test_real_files_give_their_ranges(data):
    table = numbers(read_laser_table(data / "velodyne/calibration/hdl64e_s1_wall_db.xml"))
    assert np.degrees([table[:, 1].min(), table[:, 1].max()]) == pytest.approx([-25.067, 1.925], abs=1e-3)
    assert [table[:, 2].min(), table[:, 2].max()] == pytest.approx([0.860, 1.580], abs=1e-3)
    ros = data / "velodyne/calibration/hdl64e_s3_xiesc.yaml"
    assert np.array_equal(numbers(read_laser_table(ros)), numbers(ros.read_text()))


@pytest.mark.parametrize("name", ["VLP-16", "VLP-32C", "Alpha Prime", "HDL-64E_S1-utexas"])
def test_the_decoder_loads_what_is_read(name):
    table = read_laser_table(BUNDLED / f"{name}.yml")
    assert np.allclose(numbers(vd.Calibration.from_string(table).to_string()), numbers(table), atol=1e-4)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_spare_entries_are_dropped_and_absent_fields_are_zero(tmp_path, encoding):
    text = f'\n<?xml version="1.0" encoding="UTF-8"?>\n{old_xml(64, enabled=32)}\n'
    (tmp_path / "db.xml.txt").write_text(text, encoding=encoding)
    table = numbers(read_laser_table(tmp_path / "db.xml.txt"))
    assert np.degrees(table[:, 1]) == pytest.approx(range(32))
    assert not table[:, 2:].any()


def test_a_model_can_be_named_in_place_of_a_file():
    assert table_or_model(Path("vlp32c"))[1].name == "VLP-32C"


@pytest.mark.parametrize(
    ("name", "text", "said"),
    [
        ("db.xml", old_xml(15, 15), "15 lasers"),
        ("db.xml", old_xml()[:-9], "not a usable"),
        ("db.xml", old_xml().replace(">0.2<", ">20<"), "distance unit"),
        ("db.xml", old_xml().replace("<id_>3<", "<id_>inf<"), "not a usable"),
        ("db.xml", '<?xml version="1.0" encoding="none"?><a/>', "0 lasers"),
        ("table.yaml", "lasers: [{laser_id: 0, vert_correction: -15}]", "radians"),
        ("table.yaml", "cameras: 2", "not a laser table"),
        ("table.yaml", "#" * 2**20 + "\n", "over 1 MB"),
        ("table.yaml", "", "is empty"),
        ("table.yaml", "lasers:\n\t- laser_id: 0", 'table.yaml", line 2'),
    ],
    ids=range(10),
)
def test_a_bad_table_gets_a_sentence(tmp_path, name, text, said):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=f"{name}.*{said}"):
        read_laser_table(tmp_path / name)


@given(st.booleans(), st.integers(0, 1500), st.integers(0, 20), st.binary(max_size=6))
def test_a_spoilt_table_loads_or_gets_a_sentence(tmp_path_factory, as_xml, at, cut, inserted):
    text = old_xml().encode() if as_xml else (BUNDLED / "VLP-16.yml").read_bytes()
    path = tmp_path_factory.getbasetemp() / ("spoilt.xml" if as_xml else "spoilt.yaml")
    path.write_bytes(text[:at] + inserted + text[at + cut :])
    try:
        assert np.isfinite(numbers(vd.Calibration.from_string(read_laser_table(path)).to_string())).all()
    except InputError as error:
        assert path.name in str(error)
