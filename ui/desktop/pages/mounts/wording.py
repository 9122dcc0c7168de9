"""A job's outcome as the page lists it."""

from collections.abc import Iterator

from calibration.mounting.result import MountResult
from rig.jobs.mounting.verify import Verification
from ui.desktop.widgets.statuses import Line
from ui.reports.mounting_wording import residual_values, sensor_facts

_SYMBOLS = {"holds": "ok", "moved": "failure", "cannot tell": "warning"}


def headline(outcome: MountResult | Verification) -> tuple[str, str]:
    """An icon's name, and the verdict."""
    if isinstance(outcome, MountResult):
        return "ok" if outcome.sound else "warning", outcome.verdict
    offer = " The corrected calibration is shown, and can be saved." * bool(outcome.corrected)
    return _SYMBOLS[outcome.verdict], outcome.sentence + offer


def lines(outcome: MountResult | Verification) -> Iterator[Line]:
    if isinstance(outcome, Verification):
        yield from ((_SYMBOLS[each.verdict], name, each.text) for name, each in outcome.sensors.items())
    else:
        for name, sensor in outcome.sensors.items():
            facts = "\n".join(f"• {fact}" for fact in sensor_facts(outcome, name))
            yield "ok" if outcome.sound and not sensor.undetermined else "note", name, facts
    yield from (("warning", note, "") for note in outcome.notes)
    yield from (("note", each.name, residual_values(each)) for each in outcome.residuals)
    if isinstance(outcome, MountResult):
        yield from (("marker", advice, "") for advice in outcome.advice)
        yield from (("note", fact, "") for fact in outcome.facts)
