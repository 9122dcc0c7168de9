"""Leading an operator through a capture, in a terminal. Only the result goes to standard output."""

import re
import sys
from collections.abc import Callable, Sequence
from functools import partial

import cv2

from foundation.errors import DeviceError, InputError, Refusal
from rig.capture.judging.review import KEY, Review
from rig.capture.steps import Capture
from rig.recorder.checks.findings import Finding
from rig.settings.sections import check_lighting
from ui.cli.console import finding_line, plain, say

_UNATTENDED = {"codes": 8, "unlabelled": 1}


class Left(Exception):
    """The operator chose to stop, or cannot answer."""


class Guide:
    def __init__(self, unattended: bool, force: bool) -> None:
        self._unattended, self._force, self._stage = unattended, force, ""
        self.findings: list[dict[str, str]] = []

    @staticmethod
    def checked_lightings(names: Sequence[str]) -> list[str]:
        try:
            return list(dict.fromkeys(map(check_lighting, names)))
        except ValueError as error:
            raise InputError(f"--lightings cannot be used: {error}.") from None

    def progress(self, stage: str, done: int, total: int) -> None:
        if sys.stderr.isatty():
            print(f"\r{plain(stage)}: {done} of {total}\x1b[K\r", end="", file=sys.stderr, flush=True)
        elif stage != self._stage:
            say(f"{stage}...", err=True)
        self._stage = stage

    def greet(self, capture: Capture) -> None:
        self._tell(capture.findings)
        if latencies := capture.summary["latencies_ms"]:
            self._say(
                f"The projectors follow within: {', '.join(f'{n} {ms} ms' for n, ms in latencies.items())}."
            )
        if capture.resumed:
            self._say(" ".join([f"Resuming, with {capture.contents}.", *capture.moved]))
        if not self._unattended:
            self._say(
                "At any question, q leaves, and `e 8000` sets the exposure in µs. Leaving loses nothing."
            )

    def scene(self, capture: Capture, lightings: Sequence[str], paint: bool) -> None:
        if capture.complete and (
            self._unattended or self._ask(capture, "Enter leaves; t goes on.", "t") != "t"
        ):
            return
        if not capture.painted:
            for lighting in (name for name in lightings if name not in capture.lightings):
                self._ask(
                    capture, f"Set the lighting '{lighting}' and step back. Enter takes the passive shot."
                )
                self._step(capture, partial(capture.shoot_passive, lighting), quiet=True)
            self._review_passive(capture)
            if (
                paint
                and self._ask(capture, "Painting cannot be undone. Enter begins it; n skips it.", "n") != "n"
            ):
                capture.begin_painting(force=True)  # the review has had its say
        if capture.painted and (not capture.textures or capture.moved):
            question = "Paint the mirrors and glass. Under a passive shot's lighting, Enter checks that nothing moved."
            while self._repeats(capture, question, capture.check_unmoved):
                question = "Enter checks again."
        question = "Dim the room. Enter takes the textured shots."
        while self._repeats(capture, question, partial(capture.shoot_textures, self.progress)) or (
            self._ask(capture, "Enter finishes; t takes the textures again.", "t") == "t"
        ):
            question = "Enter takes the textured shots again."

    def codes(self, capture: Capture, projectors: Sequence[str] | None, count: int | None) -> None:
        while capture.poses < self._goal(capture, count):
            self._ask(
                capture,
                f"Stand the board in the projectors' light, tilted anew. Enter takes pose {capture.poses + 1}.",
            )
            review = self._step(capture, partial(capture.shoot_codes, projectors, self.progress))
            if self._unattended and not review.passed:
                return

    def unlabelled(self, capture: Capture, count: int | None) -> None:
        while len(capture.lightings) < self._goal(capture, count):
            self._ask(capture, f"Enter takes pair {len(capture.lightings) + 1}.")
            self._step(capture, capture.shoot_passive)

    def _goal(self, capture: Capture, count: int | None) -> float:
        return count or (_UNATTENDED[capture.mode] if self._unattended else float("inf"))

    def _review_passive(self, capture: Capture) -> None:
        while True:
            while not capture.lightings:
                self._change_passive(capture, self._ask(capture, "Name a lighting, to take its shot.", None))
            passed = self._step(capture, capture.review_passive).passed or self._force
            if self._unattended and not passed:
                raise Left
            question = "A lighting's name takes that shot again, or adds it; `drop NAME` drops it."
            if not (answer := self._ask(capture, question + " Enter goes on." * passed, None)) and passed:
                return
            self._change_passive(capture, answer)

    def _change_passive(self, capture: Capture, answer: str) -> None:
        try:
            if answer.lower().startswith("drop "):
                capture.discard_passive(answer[5:].strip())
            elif answer:
                capture.shoot_passive(answer)
        except DeviceError:
            raise
        except (InputError, Refusal) as error:
            self._say(str(error))

    def _repeats(self, capture: Capture, question: str, step: Callable[[], Review]) -> bool:
        """Whether the step has to be taken again."""
        self._ask(capture, question)
        failed = not (self._step(capture, step).passed or self._force)
        if failed and self._unattended:
            raise Left
        return failed

    def _step(self, capture: Capture, step: Callable[[], Review], quiet: bool = False) -> Review:
        while True:
            try:
                review = step()
                break
            except Refusal as refusal:
                if self._unattended:
                    raise
                self._ask(capture, f"{refusal} Enter tries again.")
        if not quiet:
            self._tell(review.findings)
            self._save(capture, review)
        return review

    def _save(self, capture: Capture, review: Review) -> None:
        folder = capture.path / "review"
        for title, pictures in review.pictures.items():
            folder.mkdir(exist_ok=True)
            name = "last" if capture.mode != "scene" else re.sub(r"\W+", "_", title)[:50]
            for camera, picture in pictures.items():
                (folder / f"{name}-{camera}.jpg").write_bytes(cv2.imencode(".jpg", picture)[1].tobytes())
        if review.pictures and any(finding.level != "ok" for finding in review.findings):
            self._say(f"The pictures are in {folder}. {KEY}")

    def _tell(self, findings: Sequence[Finding]) -> None:
        for each in findings:
            self._say(finding_line(each))
            self.findings.append({"subject": each.subject, "level": each.level, "text": each.text})

    def _say(self, text: str) -> None:
        print("\x1b[K" * sys.stderr.isatty(), end="", file=sys.stderr)
        say(text, err=True)
        self._stage = ""

    def _ask(self, capture: Capture, question: str, letter: str | None = "") -> str:
        """Gives nothing for Enter, or else `letter`; if that is None, whatever was typed."""
        while not self._unattended:
            self._say(question)
            line = sys.stdin.buffer.readline().decode(errors="replace")
            if not line or (answer := line.strip()).lower() == "q":
                raise Left
            if exposure := re.fullmatch(r"e +([1-9][0-9]{0,6})", answer):
                capture.set_exposure(float(exposure[1]))
                self._say(f"The exposure is {capture.exposure_us:g} µs.")
            elif letter is None:
                return answer
            elif answer.lower() in ("", letter):
                return answer.lower()
        return ""
