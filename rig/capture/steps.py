"""The steps of a capture. The command and the window call them as the operator decides."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from drivers.projector.patterns import gray_codes
from foundation.errors import DeviceError, InputError, Refusal
from foundation.progress import Progress, no_progress
from foundation.timescales import MILLISECOND
from rig.capture.album import Album, Earlier
from rig.capture.judging.review import (
    Review,
    is_still,
    review_movement,
    review_passive,
    review_pose,
    review_textured,
)
from rig.capture.projecting import PATIENCE_NS, Projecting
from rig.capture.stills import Still, Viewfinder
from rig.recorder.checks.findings import Finding, failure
from rig.recorder.live_rig import LiveRig
from rig.recordings.scenes import PAINTED, REVIEWED, Mode
from rig.settings.sections import check_lighting

_PUT_BACK = "Labels would not fit the passive shots. Put it back and check again, or begin a new capture."


class Stagehand:
    """What the operator does by hand. In a simulated lab it has to be done for them."""

    def light(self, lighting: str | None) -> None:
        """None dims the room."""

    def paint(self) -> None: ...

    def pose_board(self, number: int) -> None: ...


class Capture:
    """Use it from one thread at a time. Each shot is on the disk when its step returns or fails."""

    def __init__(
        self,
        live: LiveRig,
        viewfinder: Viewfinder,
        projecting: Projecting | None,
        album: Album,
        earlier: Earlier,
        stagehand: Stagehand,
        path: Path,
        scene: str,
        mode: Mode,
        findings: Sequence[Finding],
    ) -> None:
        self.rig, self.path, self.scene, self.mode, self.findings = live.rig, path, scene, mode, findings
        self.painted, self.resumed = earlier.shots.painted, earlier.shots.is_capture
        self._live, self._view, self._projecting, self._album, self._hand = (
            live,
            viewfinder,
            projecting,
            album,
            stagehand,
        )
        reviews = [event.facts or {} for event in earlier.events if event.kind == REVIEWED]
        self._moved: dict[str, list[str]] = dict(reviews[-1].get("by_step", {})) if reviews else {}
        self._textured_exposure_us = live.rig.capture.textured_exposure_us
        if self.painted:
            stagehand.paint()

    @property
    def reviewed(self) -> bool:
        """Whether the passive shots were reviewed as they are now, and nothing had moved."""
        return self._moved.get("passive") == []

    @property
    def lightings(self) -> list[str]:
        """Of the passive shots so far."""
        return self._album.names("passive")

    @property
    def textures(self) -> int:
        return len(self._album.names("textured"))

    @property
    def poses(self) -> int:
        codes = [facts for (role, _), facts in self._album.facts.items() if role == "code"]
        return len({facts["pose"] for facts in codes if facts["index"] == facts["of"] - 1})

    @property
    def moved(self) -> list[str]:
        return [text for texts in self._moved.values() for text in texts]

    @property
    def complete(self) -> bool:
        """Whether there is all that labelling, or calibrating, needs."""
        if self.mode != "scene":
            return bool(self.lightings or self.poses)
        judged = {"passive", "textures"} <= self._moved.keys()
        return self.textures >= self.rig.capture.textures and judged and not self.moved

    @property
    def contents(self) -> str:
        if self.mode == "scene":
            return f"{len(self.lightings)} passive and {self.textures} textured shots"
        return f"{self.poses} poses of the board" if self.mode == "codes" else f"{len(self.lightings)} pairs"

    @property
    def verdict(self) -> str:
        held = f"{self.path} holds {self.contents}."
        if self.mode != "scene":
            return held
        if self.complete:
            return f"{held} It is ready for labelling."
        return " ".join([held, *self.moved, "It is not finished: capture into it again to go on."])

    @property
    def exposure_us(self) -> float:
        return self._live.exposure.plan.after.time_us or 0.0

    @property
    def summary(self) -> dict[str, Any]:
        latencies_ns = self._projecting.latencies_ns if self._projecting else {}
        return {
            "path": str(self.path),
            "scene": self.scene,
            "mode": self.mode,
            "complete": self.complete,
            "passive": self.lightings,
            "painted": self.painted,
            "textured": self.textures,
            "poses": self.poses,
            "moved": self.moved,
            "latencies_ms": {name: round(each / MILLISECOND) for name, each in latencies_ns.items()},
        }

    def preview(self) -> Still:
        if not self.lightings:
            self._hand.light(self.rig.capture.lightings[0])
        return self._view.after(self._view.now_ns())

    def set_exposure(self, time_us: float) -> None:
        """For all later shots. A camera with an exposure of its own in the rig file keeps that."""
        if not 0 < time_us <= 10e6:
            raise InputError(f"{time_us:g} µs is no exposure time. Give one from 1 µs to 10 s.")
        self._textured_exposure_us = None
        self._expose(time_us)

    def shoot_passive(self, lighting: str = "") -> Review:
        """A name that was used before replaces that shot. With none, the shots are numbered."""
        if self.painted:
            raise Refusal(
                "The scene is painted, so a passive shot would no longer show it. Begin a new capture."
            )
        numbers = [int(name) for name in self.lightings if name.isascii() and name.isdigit()]
        try:
            lighting = check_lighting(lighting or f"{max(numbers, default=0) + 1:04d}")
        except ValueError as error:
            raise InputError(f"{lighting[:80]!r} cannot be used: {error}.") from None
        self._hand.light(lighting)
        still = self._passive_still()
        self._album.keep(still, "passive", lighting, remember=self.mode == "scene")
        return self._after_changing_passive() or review_passive({lighting: still})

    def discard_passive(self, lighting: str) -> None:
        if lighting not in self.lightings:
            raise InputError(
                f"There is no passive shot '{lighting}'. There are: {', '.join(self.lightings)}."
            )
        if self.painted and len(self.lightings) == 1:
            raise Refusal(
                "That is the last passive shot, and the scene is painted, so no other can be taken."
            )
        self._album.discard("passive", lighting)
        self._after_changing_passive()

    def review_passive(self) -> Review:
        return self._conclude("passive", review_passive(self._passive_shots()))

    def begin_painting(self, force: bool = False) -> None:
        """Call it before the paint is touched. No passive shot can follow, and earlier textures are dropped."""
        if "passive" not in self._moved:
            self.review_passive()
        if self._moved["passive"] and not force:
            raise Refusal(
                f"{self._moved['passive'][0]} Painting cannot be undone, so take those shots again first."
            )
        for role, name in [key for key in self._album.facts if key[0] != "passive"]:
            self._album.discard(role, name)
        self._forget("textures", "projected")
        self._album.note(PAINTED, "Painting began.")
        self.painted = True
        self._hand.paint()

    def check_unmoved(self) -> Review:
        """After painting, under the lighting of a passive shot, where the smallest movements show."""
        passive = self._passive_shots()
        self._hand.light(list(passive)[-1])
        now = self._passive_still()
        return self._conclude(
            "painting",
            review_movement(list(passive.values()), [now], "since the passive shots", _PUT_BACK, True),
        )

    def shoot_textures(self, progress: Progress = no_progress) -> Review:
        """It goes on where it was cut off, unless something has moved since. A finished run is taken again."""
        passive, projecting, album = list(self._passive_shots().values()), self._projectors(), self._album
        if "passive" not in self._moved:
            self.review_passive()
        with self._projected():
            projecting.survey(list(self.rig.projectors), progress)
            projecting.learn_tags(progress)
            first_white = projecting.plain(white=True)
            black = projecting.plain(white=False)
            self._keep_only_what_fits(first_white)
            self._forget("textures")
            # Before the textures, since a run that is cut off can still be labelled.
            since_passive = self._compare(passive, [first_white, black])
            album.keep(first_white, "white", remember=True)
            album.keep(black, "black")
            textured = self._missing_textures(progress)
            white = projecting.plain(white=True)
        progress("Looking for movement", 0, 1)
        review = review_textured(textured, white, black)
        review += review_movement(
            [first_white], [white], "during the textures", "Take the textures again.", True
        )
        earlier = [text for step in ("passive", "painting") for text in self._moved.get(step, ())]
        standing = Review([failure("earlier", text, _PUT_BACK) for text in earlier])
        return self._conclude("textures", review) + since_passive + standing

    def shoot_codes(
        self, projectors: Sequence[str] | None = None, progress: Progress = no_progress
    ) -> Review:
        """One pose of the board, under the Gray codes of each projector in turn."""
        projecting, names = self._projectors(), list(projectors or self.rig.projectors)
        if unknown := [name for name in names if name not in self.rig.projectors]:
            raise InputError(
                f"The rig has no projector '{unknown[0]}'. It has {', '.join(self.rig.projectors)}."
            )
        pose = 1 + max((facts["pose"] for facts in self._album.facts.values() if "pose" in facts), default=-1)
        self._hand.pose_board(pose)
        projecting.footprints = {}  # the board has moved
        with self._projected():
            projecting.survey(names, progress)
            before = projecting.white(names[0])
            taken = [shot for name in names for shot in self._codes_of(name, pose, progress)]
            after = projecting.white(names[0])
        review = review_pose(pose + 1, after)
        review += review_movement(
            [before], [after], "during the codes", "The pose is left out. Steady the board.", True
        )
        for name in taken if review.moved else ():
            self._album.discard("code", name)
        return review

    @contextmanager
    def _projected(self) -> Iterator[None]:
        self._hand.light(None)
        usual_us = self.exposure_us
        self._expose(self._textured_exposure_us or usual_us)
        try:
            yield
        finally:
            with suppress(DeviceError):  # the next step will find it, and it must not hide the first
                self._expose(usual_us)
                self._projectors().dark()

    def _missing_textures(self, progress: Progress) -> Still:
        """The last is always taken, and given for the review."""
        projecting, count, taken = (
            self._projectors(),
            self.rig.capture.textures,
            self._album.names("textured"),
        )
        for number in [*(each for each in range(count - 1) if str(each) not in taken), count - 1]:
            progress("Shooting textures", number, count)
            patterns = projecting.textures(self.rig.capture.seed, number)
            shown = {name: {"seed": each.number, "cell_px": each.cell_px} for name, each in patterns.items()}
            self._album.keep(still := projecting.textured(patterns), "textured", str(number), patterns=shown)
        return still

    def _codes_of(self, projector: str, pose: int, progress: Progress) -> Iterator[str]:
        """Gives the name of each shot."""
        size_px = self._projectors().lights.screens[projector].size_px
        count = len(gray_codes(size_px))
        for index, still in enumerate(self._projectors().codes(projector)):
            progress(f"Shooting the codes of {projector}", index, count)
            facts = {"pose": pose, "projector": projector, "size_px": size_px, "index": index, "of": count}
            self._album.keep(still, "code", name := f"{pose} {projector} {index}", False, **facts)
            yield name

    def _projectors(self) -> Projecting:
        if self._projecting is None:
            raise InputError("A capture of unlabelled pairs uses no projectors.")
        return self._projecting

    def _passive_shots(self) -> dict[str, Still]:
        if self.mode != "scene" or not self.lightings:
            raise Refusal("There is no passive shot of a scene yet. Take one first.")
        return {name: self._album.still("passive", name) for name in self.lightings}

    def _passive_still(self) -> Still:
        ready_ns = self._projecting.dark() if self._projecting else self._view.now_ns()
        still = self._view.after(ready_ns)
        while self.mode == "scene" and not is_still(still, still := self._view.after(still.start_ns)):
            if still.start_ns > ready_ns + PATIENCE_NS + 2 * self._view.period_ns:
                raise Refusal(
                    "The scene does not keep still, or its light does not. Step back, and try again."
                )
        return still

    def _expose(self, time_us: float) -> None:
        if time_us != self.exposure_us:
            self._live.change_exposure({"time_us": time_us})
            self._view.after(self._live.exposure.plan.change_ns + self._view.period_ns)

    def _keep_only_what_fits(self, white: Still) -> None:
        fits = "textures" not in self._moved and self._album.names("white")
        if (
            not fits
            or review_movement([self._album.still("white")], [white], "", "", True).findings[0].level != "ok"
        ):
            for name in self._album.names("textured"):
                self._album.discard("textured", name)

    def _compare(self, passive: Sequence[Still], projected: Sequence[Still]) -> Review:
        when = "between the passive shots and the textures"
        return self._conclude("projected", review_movement(passive, projected, when, _PUT_BACK))

    def _after_changing_passive(self) -> Review | None:
        """With textures, the capture could be labelled as it stands, so it is judged again at once."""
        self._forget("passive", "projected")
        if not (self.lightings and self._album.names("white")):
            return None
        passive = list(self._passive_shots().values())
        return self.review_passive() + self._compare(passive, [self._album.still("white")])

    def _forget(self, *steps: str) -> None:
        if self._moved.keys() & steps:
            self._moved = {step: moved for step, moved in self._moved.items() if step not in steps}
            self._note_verdicts()

    def _conclude(self, step: str, review: Review) -> Review:
        """What another step found still stands."""
        self._moved[step] = review.moved
        self._note_verdicts()
        return review

    def _note_verdicts(self) -> None:
        """For whoever labels the capture."""
        text = " ".join(self.moved) or "Nothing is known to have moved."
        self._album.note(REVIEWED, text, bool(self.moved), moved=self.moved, by_step=dict(self._moved))
