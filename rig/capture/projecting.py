"""Showing patterns, and waiting until the cameras see them."""

from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np

from drivers.projector.patterns import TAG_FIELDS, WHITE, Pattern, gray_codes, texture_cell_px, texture_seed
from foundation.arrays import Floats32
from foundation.errors import DeviceError
from foundation.progress import Progress
from foundation.timescales import MILLISECOND, SECOND
from rig.capture.judging import footprints as judge
from rig.capture.lights import Lights
from rig.capture.stills import Still, Viewfinder

PATIENCE_NS = 3 * SECOND
_MARGIN_NS = 40 * MILLISECOND  # two refreshes of a screen, and a little
_PHASES = 4  # of the trigger, at which a latency is tried
_COARSE_BITS = 4
_CHECK_MAPPING = "Check the `screen` of each projector against what `stereorig projectors` shows."


class Projecting:
    def __init__(self, lights: Lights, viewfinder: Viewfinder) -> None:
        self.lights, self._view = lights, viewfinder
        self.latencies_ns: dict[str, int] = {}  # from a finished paint to light, at most
        self.footprints: dict[str, Floats32] = {}
        self._black: Still
        self._check: judge.PatternCheck

    def dark(self) -> int:
        """Gives the instant from which the projectors are as dark as they can be."""
        ready_ns = self._show({})
        self.lights.shutters(closed=True)
        return max(ready_ns, self._view.now_ns())

    def survey(self, names: Sequence[str], progress: Progress) -> None:
        """See each projector go white and black again by itself. The first time, also measure how soon."""
        self.lights.shutters(closed=False)
        unknown = not self.latencies_ns.keys() >= set(names)
        self._black = self._view.after(self._show({}) + SECOND * unknown)
        found = {}
        for done, name in enumerate(names):
            progress("Trying the projectors", done, len(names))
            found[name] = self._footprint(name)
            self._await_share(name, found[name], 0, self.lights.show({}))
            if name not in self.latencies_ns:
                self.latencies_ns[name] = self._latency_ns(name, found[name])
        if pair := judge.swapped(self.footprints, found):
            raise DeviceError(f"Projectors {pair[0]} and {pair[1]} have swapped screens. {_CHECK_MAPPING}")
        self.footprints = found

    def learn_tags(self, progress: Progress) -> None:
        """After a survey of all projectors, under the same light."""
        tags: dict[str, list[Floats32]] = {}
        for place, name in enumerate(self.footprints):
            progress("Learning the projectors' tags", place, len(self.footprints))
            tags[name] = [self._tag(name, place * TAG_FIELDS + field) for field in range(TAG_FIELDS)]
        self._check = judge.PatternCheck(self._black.levels, self.footprints, tags)

    def plain(self, white: bool) -> Still:
        patterns = dict.fromkeys(self.footprints, WHITE) if white else {}
        what = "white" if white else "black"
        return self._confirmed(patterns, lambda still: self._check.not_plain(still.levels, white), what)

    def textures(self, seed: int, number: int) -> dict[str, Pattern]:
        return {
            name: Pattern("texture", texture_seed(seed, place, number), self._cell_px(name))
            for place, name in enumerate(self.footprints)
        }

    def textured(self, patterns: Mapping[str, Pattern]) -> Still:
        seeds = {name: pattern.number for name, pattern in patterns.items()}
        return self._confirmed(
            patterns, lambda still: self._check.wrong_textures(still.levels, seeds), "the next texture"
        )

    def codes(self, name: str) -> Iterator[Still]:
        """After a survey: the Gray codes, then white and black."""
        black, footprint = self._black.levels, self.footprints[name]
        *codes, _, _ = gray_codes(self.lights.screens[name].size_px)
        for pattern, inverse in zip(codes[::2], codes[1::2], strict=True):
            coarse = pattern.number > max(c.number for c in codes if c.kind == pattern.kind) - _COARSE_BITS
            for extra_ns in (0, SECOND):
                first, second = (
                    self._view.after(self._show({name: p}) + extra_ns) for p in (pattern, inverse)
                )
                if judge.complement(first.levels, second.levels, black, black + footprint, coarse):
                    break
            else:
                raise self._stuck([name], "the next code", second)
            yield from (first, second)
        yield self.white(name)
        yield self._await_share(name, footprint, 0, self._show({}))[-1]

    def white(self, name: str) -> Still:
        return self._await_share(name, self.footprints[name], 1, self._show({name: WHITE}))[-1]

    def _show(self, patterns: Mapping[str, Pattern]) -> int:
        """Gives the instant by which the slowest projector should have followed."""
        return self.lights.show(patterns) + max(self.latencies_ns.values(), default=0) + _MARGIN_NS

    def _frames(self, from_ns: int) -> Iterator[Still]:
        until_ns = from_ns + PATIENCE_NS + 2 * self._view.period_ns
        while from_ns < until_ns:
            yield (still := self._view.after(from_ns))
            from_ns = still.start_ns

    def _confirmed(
        self, patterns: Mapping[str, Pattern], wrong: Callable[[Still], list[str]], what: str
    ) -> Still:
        for still in self._frames(self._show(patterns)):
            if not (names := wrong(still)):
                return still
        raise self._stuck(names, what, still)

    def _footprint(self, name: str) -> Floats32:
        previous = None
        for still in self._frames(self._show({name: WHITE})):
            light = still.levels - self._black.levels
            if previous is not None and judge.is_lit(previous) and judge.is_like(light, previous, 1):
                return light
            previous = light
        self.lights.check_connected()
        raise DeviceError(
            f"Projector {name}: {self.lights.screens[name]} went white, and no camera saw it. It is off, frozen, "
            f"covered, too dim for this exposure or mapped to the wrong screen. {_CHECK_MAPPING}"
        )

    def _await_share(self, name: str, footprint: Floats32, share: int, from_ns: int) -> list[Still]:
        """The last frame before the projector was white (1) or black (0), if there was one, and the first after."""
        seen: list[Still] = []
        for still in self._frames(from_ns):
            seen = [*seen[-1:], still]
            if judge.is_like(still.levels - self._black.levels, footprint, share):
                return seen
        raise self._stuck([name], "white" if share else "black", still)

    def _latency_ns(self, name: str, footprint: Floats32) -> int:
        """Frames are far apart, so the change is made at several phases of the trigger."""
        too_soon_ns, late_enough_ns = [0], []
        for phase in range(_PHASES):
            period_ns, last_ns = self._view.period_ns, self._view.after(self._view.now_ns()).start_ns
            self._view.wait((last_ns + phase * period_ns // _PHASES - self._view.now_ns()) % period_ns)
            painted_ns = self.lights.show({name: WHITE})
            *before, lit = self._await_share(name, footprint, 1, painted_ns)
            too_soon_ns += [still.start_ns - painted_ns for still in before]
            late_enough_ns.append(lit.start_ns - painted_ns)
            # A gate darkens it at once, while its picture is still white.
            self._await_share(name, footprint, 0, self.lights.show({}) + late_enough_ns[-1])
        return max(min(late_enough_ns), *too_soon_ns)

    def _tag(self, name: str, field: int) -> Floats32:
        def wrong(still: Still) -> list[str]:
            share = judge.share_of(still.levels - self._black.levels, self.footprints[name])
            return [name] * (abs(share - 0.5) > 0.3)

        return self._confirmed({name: Pattern("tag", field)}, wrong, "its tag").levels - self._black.levels

    def _cell_px(self, name: str) -> int:
        """As if all of its light fell within the sharpest camera's view, which errs towards coarse."""
        images = list(self._black.images.values())
        parts = np.split(self.footprints[name], np.cumsum([image.thumbnail.size for image in images])[:-1])
        lit_px = max(
            np.mean(part > judge.LEAST_LIGHT) * image.pixels.size
            for part, image in zip(parts, images, strict=True)
        )
        scale = np.sqrt(lit_px / np.prod(self.lights.screens[name].size_px))
        return self.lights.sections[name].cell_px or min(texture_cell_px(scale), 16)

    def _stuck(self, names: Sequence[str], what: str, still: Still) -> DeviceError:
        self.lights.check_connected()
        clipped = " Much of the picture is clipped: try a shorter exposure." * bool(
            np.mean(still.levels > 0.95) > 0.2
        )
        return DeviceError(
            f"Projector {' and '.join(names)} did not show {what} within {PATIENCE_NS // SECOND} s. It is frozen, "
            f"off, covered or mapped to the wrong screen, or the room's light has changed.{clipped}"
        )
