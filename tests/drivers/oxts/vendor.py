"""The real log as OxTS' own decoder reads it."""

import numpy as np

from tests.drivers.oxts.units import GPS_EPOCH_S


def assert_matches_vendor(samples, data):
    """To the last digit of drive_250hz_reference.csv."""
    header, *rows = (
        line.split(",") for line in (data / "oxts/drive_250hz_reference.csv").read_text().splitlines()
    )
    flip, degrees = np.array([1, -1, -1]), np.degrees
    ours = {
        "gps_time_s": (samples["time_ns"] - (GPS_EPOCH_S - 15) * 10**9) // 10**6 / 1000,
        "lat_deg": degrees(samples["latitude_rad"]),
        "lon_deg": degrees(samples["longitude_rad"]),
        "alt_m": samples["altitude_m"],
        "heading_deg": (90 - degrees(samples["yaw_rad"])) % 360,
        "pitch_deg": -degrees(samples["pitch_rad"]),
        "roll_deg": degrees(samples["roll_rad"]),
        "ve vn vd": samples["velocity_mps"] * [1, 1, -1],
        "ax ay az": samples["acceleration_mps2"] * flip,
        "wx_dps wy_dps wz_dps": degrees(samples["angular_rate_radps"]) * flip,
        "east_acc_m north_acc_m": samples["position_accuracy_m"][:, :2],
        "ve_acc vn_acc": samples["velocity_accuracy_mps"][:, :2],
        "heading_acc_deg": degrees(samples["attitude_accuracy_rad"][:, 2].astype(float)),
        "nav_status": samples["status"],
        "num_sats": samples["satellites"],
        "pos_mode": samples["position_mode"],
        "vel_mode": samples["velocity_mode"],
        "att_mode": samples["attitude_mode"],
    }
    for names, columns in ours.items():
        for name, values in zip(names.split(), columns.reshape(6000, -1).T, strict=True):
            printed = [row[header.index(name)] for row in rows]
            digits = len(printed[-1].partition(".")[2])
            pairs = [
                (float(text), value) for text, value in zip(printed, values.tolist(), strict=True) if text
            ]
            assert len(pairs) > 5900
            assert all(theirs == round(value, digits) for theirs, value in pairs), name
