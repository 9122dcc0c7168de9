import csv

import numpy as np

from tests.labeling.datasets.files import put

TRUTH = np.linspace(np.full(60, 10.0), 49, 40)


def test_two_methods_in_every_output(cli, tmp_path):
    put(tmp_path / "k/disp_occ_0/000000_10.png", TRUTH)
    put(tmp_path / "k/semantic/000000_10.png", np.where(TRUTH > 30, 7, 26))
    put(tmp_path / "@near/000000_10.png", TRUTH + 1)
    put(tmp_path / "far/000000_10.png", TRUTH + 4)
    name = r"<b>$\x$[red]"
    given = "evaluate", "@near", f"{name}=far", "k", "--focal", 700, "--baseline", 0.5
    outputs = "--report", "r.html", "--csv", "all.csv", "--per-frame", "frames.csv", "--worst", 1
    results = cli(*given, *outputs, "--json", cwd=tmp_path).json["results"]
    assert [(each["method"], each["d1_percent"]) for each in results] == [("@near", 0), (name, 100)]
    for file in ("all.csv", "frames.csv"):
        rows = csv.DictReader((tmp_path / file).read_text().splitlines())
        assert [(row["method"], row["epe_px"]) for row in rows] == [("'@near", "1.0"), (name, "4.0")]
    page = (tmp_path / "r.html").read_text()
    assert page.count("data:image/png") == 4  # ARD, MR and each method's worst frame
    assert "<b>$" not in page
    table = cli(*given, cwd=tmp_path).stdout
    assert all(text in table for text in (name, "EPE px", "GD", "vehicle"))
    assert "--overwrite" in cli(*given, *outputs, cwd=tmp_path, status=2).stderr


def test_every_bad_file_is_named_and_nothing_is_written(cli, tmp_path):
    for name, values in {"a": TRUTH.astype(int), "b": TRUTH[1:], "c": TRUTH / 4}.items():
        put(tmp_path / f"truth/{name}.png", TRUTH)
        put(tmp_path / f"method/{name}.png", values)
    said = cli("evaluate", "method", "truth", "--csv", "all.csv", cwd=tmp_path, status=2).stderr
    assert all(f"{name}.png" in said for name in "abc")
    assert not (tmp_path / "all.csv").exists()
