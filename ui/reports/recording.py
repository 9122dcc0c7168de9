"""The report on a recording: timing, drops, fix quality and the track."""

from collections.abc import Callable

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from foundation.arrays import Floats
from foundation.timescales import SECOND, format_instant
from rig.evidence.info import Info
from rig.recordings.navigation import NavigationStream
from ui.reports.page import embedded, literal, render
from ui.reports.wording import interval_text, stream_text

GOOD, REMARKED, BAD, MARKER = "#2e8b57", "#e0a526", "#c0392b", "#6a4fb3"
MOST_POINTS = 20_000


def recording_report(info: Info) -> str:
    recording, summary = info.recording, info.summary
    start_ns = summary["start_ns"] or 0

    def at(time_ns: int) -> str:
        return f"{(time_ns - start_ns) / SECOND:,.1f} s" if recording.timed else ""

    facts = [("Format", recording.format + " (simulated)" * summary["simulated"])]
    facts += (
        [("Start", format_instant(start_ns)), ("Length", f"{info.duration_s:,.1f} s")]
        if info.duration_s
        else []
    )
    facts += [("Trigger", summary["trigger"])] if summary["trigger"] else []
    facts += [(name, stream_text(stream)) for name, stream in summary["streams"].items()]
    figures = [("Drops, timing and fix quality", _timeline(info, start_ns))] if info.duration_s else []
    if recording.navigation is not None and recording.navigation.origin is not None and len(recording):
        figures.append(("Track", _track(info, recording.navigation)))
    return render(
        "recording.html",
        title=recording.name,
        verdict=info.verdict,
        troubled=bool(info.gaps or info.damage or info.usable_frame_sets < len(recording)),
        notes=[*recording.notes, *(info.damage or ())],
        facts=facts,
        figures=[(heading, embedded(figure)) for heading, figure in figures],
        intervals=[(at(i.start_ns), interval_text(i), not i.usable) for i in info.intervals],
        gaps=[(at(gap.start_ns), str(gap), False) for gap in info.gaps],
        events=[(at(e["time_ns"]), f"{e['kind']}: {e['text']}", e["fault"]) for e in summary["events"]],
    )


def _timeline(info: Info, start_ns: int) -> Figure:
    recording, agreement = info.recording, info.recording.agreement

    def seconds(times_ns: object) -> Floats:
        return (np.asarray(times_ns, np.int64) - start_ns) / SECOND

    times_s = seconds(recording.table.times_ns)
    plots = {
        "between sets\n(ms)": (times_s[1:], np.diff(times_s) * 1e3),
        "camera to\ncamera (µs)": (times_s, agreement.skew_s * 1e6),
        "exposure to\nbeam (ms)": (times_s, agreement.phase_error_s * 1e3),
    }
    if recording.navigation is not None:
        samples = recording.navigation.samples
        samples = samples[np.abs(seconds(samples["time_ns"]) - times_s[-1] / 2) <= times_s[-1] / 2]
        samples = samples[:: len(samples) // MOST_POINTS + 1]
        sample_s, satellites = seconds(samples["time_ns"]), samples["satellites"]
        plots["position\naccuracy (m)"] = (
            sample_s,
            np.linalg.norm(samples["position_accuracy_m"][:, :2], axis=1),
        )
        plots["satellites"] = sample_s, np.where(satellites < 0, np.nan, satellites)
    plots = {label: plot for label, plot in plots.items() if np.isfinite(plot[1]).any()}
    heights = [0.3 * (len(recording.streams) + 1), *[1.2] * len(plots)]
    figure = Figure((10, sum(heights) + 0.8), layout="constrained")
    rows = figure.subplots(len(heights), sharex=True, squeeze=False, height_ratios=heights)[:, 0]
    _draw_drops(rows[0], info, seconds)
    for axes, (label, (x, y)) in zip(rows[1:], plots.items(), strict=True):
        axes.plot(x, y, ".", markersize=3)
        axes.set_ylabel(label)
        axes.ticklabel_format(useOffset=False)
        axes.grid(alpha=0.3)
    for axes in rows:
        for marker in recording.journal.events_of("marker") if recording.journal else ():
            axes.axvline(float(seconds(marker.time_ns)), color=MARKER, linewidth=1)
    rows[-1].set_xlabel(
        "seconds (green: usable; amber: with a remark; red: not usable, or lost; violet: marker)"
    )
    figure.align_ylabels()
    return figure


def _draw_drops(axes: Axes, info: Info, seconds: Callable[[object], Floats]) -> None:
    names = list(info.recording.streams)
    half_s = float(np.median(np.diff(info.recording.table.times_ns))) / SECOND / 2

    def draw(row: int, spans_ns: list[tuple[int, int]], colour: str) -> None:
        bars = [(start - half_s, end - start + 2 * half_s) for start, end in seconds(spans_ns).reshape(-1, 2)]
        # The edge keeps a single frame visible in an hour's drive.
        axes.broken_barh(bars, (row - 0.35, 0.7), color=colour, linewidth=colour == BAD)

    for colour in (GOOD, REMARKED, BAD):
        alike = [
            i for i in info.intervals if colour == (BAD if i.problems else REMARKED if i.remarks else GOOD)
        ]
        draw(0, [(interval.start_ns, interval.end_ns) for interval in alike], colour)
    for row, name in enumerate(names, start=1):
        draw(row, [(info.intervals[0].start_ns, info.intervals[-1].end_ns)], "#dde2e8")
        draw(row, [(gap.start_ns, gap.end_ns) for gap in info.gaps if gap.sensor == name], BAD)
    axes.set_yticks(range(len(names) + 1), ["frame sets", *map(literal, names)])
    axes.invert_yaxis()


def _track(info: Info, navigation: NavigationStream) -> Figure:
    recording = info.recording
    step = len(recording) // MOST_POINTS + 1
    east, north = navigation.poses_at(recording.table.times_ns[::step])[:, :2, 3].T
    usable = np.repeat([i.usable for i in info.intervals], [i.frame_sets for i in info.intervals])[::step]
    figure = Figure((8, 6), layout="constrained")
    axes = figure.subplots()
    axes.plot(east[usable], north[usable], ".", markersize=3, color=GOOD, label="usable")
    axes.plot(east[~usable], north[~usable], ".", markersize=6, color=BAD, label="not usable")
    for marker in recording.journal.events_of("marker") if recording.journal else ():
        if (pose := navigation.pose_at(marker.time_ns)) is not None:
            place = pose[0, 3], pose[1, 3]
            axes.plot(*place, "^", color=MARKER)
            axes.annotate(literal(marker.text[:30]), place, (4, 6), textcoords="offset points", color=MARKER)
    axes.set(xlabel="east (m)", ylabel="north (m)")
    axes.set_aspect("equal", "datalim")
    axes.grid(alpha=0.3)
    axes.legend(loc="upper right")
    return figure
