"""The pieces in which training data is read, and the one way of passing over them."""

import operator
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import reduce
from itertools import chain, groupby, pairwise, starmap
from typing import Any

import numpy as np

from respectra._types import Array
from respectra.runtime.adapters import adapter_for
from respectra.solvers.batch import Batch, screen
from respectra.solvers.progress import progress
from respectra.solvers.scenes import Scene

# A strip of 31 float32 bands is 16 MB.
_STRIP_VALUES = 2**22


@dataclass(frozen=True)
class Strip:
    """Pixels `start` to `stop` of a scene, in row order, of which `count` are usable."""

    scene: int
    start: int
    stop: int
    count: int

    @property
    def clean(self) -> bool:
        return self.count == self.stop - self.start

    def batch(self, scene: Scene) -> Batch:
        """The usable pixels."""
        rgb, spectra, mask, weights = scene.read(slice(self.start, self.stop))
        batch = Batch(rgb, spectra, weights)
        return batch if self.clean else batch[screen(rgb, spectra, mask, weights)[0]]

    def positions(self, scene: Scene, ranks: Array) -> Array:
        """Where in the scene the usable pixels of these ranks are."""
        if not self.clean:
            ranks = np.flatnonzero(screen(*scene.read(slice(self.start, self.stop)))[0])[ranks]
        return self.start + ranks


def visit(scenes: Any, strips: Iterable[Strip]) -> Iterator[tuple[Scene, Strip]]:
    """Each strip that has usable pixels, with its scene, which is fetched once for all of them."""
    for number, group in groupby((s for s in strips if s.count), lambda strip: strip.scene):
        scene = scenes[number]
        for strip in group:
            yield scene, strip
            scene.release()


def total(
    function: Callable[[Scene, Strip], Any], scenes: Any, strips: list[Strip], label: str
) -> Any:
    """The sum, in order, of a function of each strip. Lists add too.

    An array type's adapter may run it elsewhere, so the function must survive cloudpickle.
    """
    visits = visit(scenes, progress(strips, label))
    first = next(visits)
    if distributed := distributor(first[0]):
        return distributed(function, scenes, [strip for strip in strips if strip.count])
    return reduce(operator.iadd, starmap(function, chain([first], visits)))


def distributor(scene: Scene) -> Any:
    """The function that runs `total` where this scene's arrays are, or None if they are here."""
    found = (getattr(adapter_for(values), "total", None) for values in (scene.spectra, scene.rgb))
    return next(filter(None, found), None)


def cut(scene: Scene, number: int) -> list[Strip]:
    """The strips of a scene, with every pixel taken to be usable until `survey` has looked."""
    step = max(_STRIP_VALUES // (scene.bands + 1), 1)
    step = step // scene.row_size * scene.row_size or step
    ends = pairwise([*range(0, scene.size, step), scene.size])
    return [Strip(number, start, stop, stop - start) for start, stop in ends]


def survey(scene: Scene, strip: Strip) -> list[tuple[Strip, dict[str, int]]]:
    """The strip with its true count, and how many of its pixels were left out for each reason."""
    valid, reasons = screen(*scene.read(slice(strip.start, strip.stop)))
    return [(replace(strip, count=int(np.count_nonzero(valid))), reasons)]


def gathered(scenes: Any, strips: list[Strip], ranks: Array) -> Batch:
    """The pixels at these rising positions among the usable ones."""
    firsts = np.cumsum([0] + [strip.count for strip in strips])
    shares = np.split(ranks, np.searchsorted(ranks, firsts[1:-1]))
    wanted = {
        strip: share - first
        for strip, share, first in zip(strips, shares, firsts, strict=False)
        if len(share)
    }

    def take(scene: Scene, strip: Strip) -> list[Batch]:
        rgb, spectra, _, weights = scene.read(strip.positions(scene, wanted[strip]))
        return [Batch(rgb, spectra, weights)]

    return Batch.joined(total(take, scenes, list(wanted), "sampling"))


def blocks(scenes: Any, strips: list[Strip], count: int) -> list[list[Strip]]:
    """The strips, cut and grouped into up to `count` runs with equal numbers of usable pixels."""
    usable = sum(strip.count for strip in strips)
    count = min(count, usable)
    ends = np.arange(1, count + 1) * usable // count
    runs: list[list[Strip]] = [[] for _ in range(count)]
    first = 0
    for scene, strip in visit(scenes, strips):
        cuts = ends[(ends > first) & (ends < first + strip.count)] - first
        places = strip.positions(scene, cuts).tolist() if len(cuts) else []
        bounds = zip([strip.start, *places, strip.stop], [0, *cuts, strip.count], strict=True)
        for (start, before), (stop, after) in pairwise(bounds):
            run = runs[np.searchsorted(ends, first + before, side="right")]
            run.append(Strip(strip.scene, start, stop, int(after - before)))
        first += strip.count
    return runs
