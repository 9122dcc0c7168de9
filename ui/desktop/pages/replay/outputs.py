"""What the replay page gives: the verdict, an export of a range, and the report."""

from collections.abc import Callable
from pathlib import Path

from calibration.calibration import Calibration
from foundation.outputs import new_file
from foundation.progress import Progress
from rig.evidence.info import Info
from rig.exports.result import ExportResult
from rig.recordings.recording import Recording
from ui.desktop.shell import Shell

EXPORTS = {"KITTI raw": "-kitti", "MCAP": ".mcap"}


def verdict_of(info: Info) -> tuple[str, str]:
    """With its level, for a notice."""
    checked = [] if info.damage is None else [*info.damage[:3]] or [info.assurance]
    whole = not (info.gaps or info.recording.notes) and 0 < info.usable_frame_sets == len(info.recording)
    text = " ".join([*checked, info.verdict, *info.recording.notes])
    return text, "failure" if info.damage else "ok" if whole else "warning"


def export_range(
    shell: Shell, recording: Recording, frames: str, kind: str, calibration: Calibration | None
) -> None:
    if not (
        out := shell.choose_output(f"Export frames {frames} as {kind}", f"frames-{frames}{EXPORTS[kind]}")
    ):
        return

    def work(progress: Progress) -> ExportResult:
        from rig.exports.kitti import export_kitti
        from rig.exports.mcap import export_mcap

        # The dialog has asked about a file that exists, but not about a folder.
        return (export_mcap if kind == "MCAP" else export_kitti)(
            recording, out, frames, calibration, out.is_file(), progress
        )

    def done(result: ExportResult) -> None:
        shell.notice.tell(
            " ".join([f"Wrote {result.frame_sets:,} frame sets to {result.path}.", *result.notes]), "ok"
        )

    shell.run("Exporting", work, done)


def write_report(shell: Shell, info: Info) -> None:
    def draw() -> str:
        from ui.reports.recording import recording_report

        return recording_report(info)

    save_page(shell, "recording.html", draw, info.recording.paths)


def save_page(shell: Shell, name: str, draw: Callable[[], str], sources: tuple[Path, ...]) -> None:
    if not (out := shell.choose_output("Save the report", name)):
        return

    def work(progress: Progress) -> None:
        with new_file(out, True, sources) as draft:
            draft.write_text(draw(), encoding="utf-8", errors="replace")
            progress("Saving", 1, 1)

    offer = "Open", lambda: shell.browse(out)
    shell.run("Drawing the report", work, lambda _: shell.notice.tell(f"Wrote {out}.", "ok", offer))
