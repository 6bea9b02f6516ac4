"""Pairs of colours and spectra to learn from, in memory or on disk."""

import copy
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import groupby
from typing import Any

import numpy as np

from respectra._types import Array, Quantity
from respectra.optics.camera import Camera
from respectra.solvers.batch import Batch, Image, screen
from respectra.solvers.layout import Layout
from respectra.solvers.progress import progress
from respectra.solvers.scenes import Scene, Scenes
from respectra.solvers.strips import Strip, blocks, cut, distributor, gathered, survey, total, visit
from respectra.solvers.summary import Summary

_PREVIEW_PIXELS = 2**15
_PREVIEW_VALUES = 2**21
# One image is split into thick bands of rows, and one table into many more runs.
_IMAGE_BLOCKS, _TABLE_BLOCKS = 8, 32


class TrainingSet:
    """The usable pixels of some scenes, read a strip at a time, as often as a method needs.

    Building a set reads the data once, to check it and count it. `count` pixels are usable, and
    `left_out` counts the others by reason. Samples depend only on the order of the usable pixels,
    not on how they are divided among arrays.
    """

    def __init__(
        self, scenes: Sequence[Scene], layout: Layout, strips: list[Strip], left_out: dict[str, int]
    ) -> None:
        self.scenes, self.layout, self.strips, self.left_out = scenes, layout, strips, left_out
        self.channels, self.bands = layout.channels, layout.bands
        self.has_images = layout.has_images
        self.count = sum(strip.count for strip in strips)

    @classmethod
    def of(
        cls,
        rgb: Any,
        spectra: Any,
        *,
        mask: Any = None,
        sample_weight: Any = None,
        encoding: str | None = None,
        camera: Camera | None = None,
    ) -> "TrainingSet":
        """The set for these arguments of `Estimator.fit`."""
        return cls.from_scenes(Scenes(rgb, spectra, mask, sample_weight, encoding, camera))

    @classmethod
    def from_scenes(cls, scenes: Sequence[Scene]) -> "TrainingSet":
        layout, findings, remote = None, [], []
        for number in progress(range(len(scenes)), "checking"):
            scene = scenes[number]
            own = Layout.of(scene)
            layout = own if layout is None else layout.joined(own, f"image {number}")
            if distributor(scene):
                remote += cut(scene, number)
            elif scene.size:
                findings += total(survey, {number: scene}, cut(scene, number), "checking")
        if remote:
            findings += total(survey, scenes, remote, "checking")
        strips = sorted((strip for strip, _ in findings), key=lambda s: (s.scene, s.start))
        left_out = Counter[str]()
        for _, reasons in findings:
            left_out.update(reasons)
        if layout is None or not any(strip.count for strip in strips):
            causes = [f"{n:,} {reason.replace('_', '-')}" for reason, n in left_out.items() if n]
            raise ValueError(
                f"there is no usable pixel ({', '.join(causes) or 'the arrays are empty'}); "
                "pass finite, lit pixels, and a mask that is True where they are valid"
            )
        return cls(scenes, layout, strips, dict(left_out))

    @property
    def wavelengths(self) -> Array | None:
        return self.layout.wavelengths

    @property
    def quantity(self) -> Quantity | None:
        return self.layout.quantity

    def described(self, layout: Layout) -> "TrainingSet":
        """The same pixels, with wavelengths and a quantity learnt elsewhere."""
        twin = copy.copy(self)
        twin.layout = layout
        return twin

    def require(self, least: int, purpose: str) -> None:
        """Raise unless there are at least this many usable pixels for `purpose`."""
        if self.count < least:
            raise ValueError(
                f"too few samples: {purpose} needs at least {least:,} usable pixels, but has "
                f"{self.count:,}; add data or use a smaller model"
            )

    def batches(self, label: str = "fitting") -> Iterator[Batch]:
        """Every usable pixel in order, a few megabytes at a time."""
        for scene, strip in visit(self.scenes, progress(self.strips, label)):
            yield strip.batch(scene)

    def total(self, statistic: Callable[[Batch], Any], label: str = "fitting") -> Any:
        """The sum of a picklable `statistic` over all batches."""
        return total(
            lambda scene, strip: statistic(strip.batch(scene)), self.scenes, self.strips, label
        )

    def images(self) -> Iterator[Image]:
        """Each image whole, or each band of rows that a split left. Without images, each strip."""
        for number, run in enumerate(self._runs()):
            whole = self.image(run, number)
            if whole.valid.ndim <= 2:
                yield whole
                continue
            for index in np.ndindex(whole.valid.shape[:-2]):
                if whole.valid[index].any():
                    weights = None if whole.weights is None else whole.weights[index]
                    parts = (whole.rgb[index], whole.spectra[index], whole.valid[index], weights)
                    yield Image(*parts, hash((number, *index)) % 2**32)

    def sample(self, count: int, seed: int | None = 0) -> Batch:
        """`count` distinct pixels, or all if there are fewer, in random order."""
        return self._at(self._ranks(count, seed))

    def sample_per_image(self, count: int, seed: int | None = 0) -> list[Batch]:
        """Up to `count` distinct pixels from each image, or from each table in a sequence."""
        random = np.random.default_rng(seed)
        samples = []
        for _, strips in groupby(self.strips, lambda strip: strip.scene):
            if (part := self.subset(list(strips))).count:
                samples.append(part.sample(count, int(random.integers(2**32))))
        return samples

    @cached_property
    def preview(self) -> Batch:
        """A fixed sample, large enough for scales, quantiles and covariances."""
        return self._at(self._preview_ranks)

    @cached_property
    def _preview_ranks(self) -> Array:
        return self._ranks(min(_PREVIEW_PIXELS, _PREVIEW_VALUES // self.bands), 0)

    @property
    def preview_groups(self) -> Array:
        """Which image or table each pixel of `preview` is from, or which block of the only one."""
        ranks = self._preview_ranks
        strips = [strip for strip in self.strips if strip.count]
        if strips[0].scene == strips[-1].scene:
            return ranks * (_IMAGE_BLOCKS if self.has_images else _TABLE_BLOCKS) // self.count
        ends = np.cumsum([strip.count for strip in strips])
        return np.array([strip.scene for strip in strips])[np.searchsorted(ends, ranks, "right")]

    @cached_property
    def summary(self) -> Summary:
        return Summary.of(self.preview)

    def split(
        self, seed: int | None = 0, share: float = 0.25
    ) -> tuple["TrainingSet", "TrainingSet"]:
        """Training and validation sets, the second with about `share` of the images.

        Neighbouring pixels are not independent, so a single image or table is cut into blocks.
        """
        self.require(2, "holding out validation pixels")
        groups = [
            list(strips)
            for _, strips in groupby((s for s in self.strips if s.count), lambda strip: strip.scene)
        ]
        if len(groups) == 1:
            groups = blocks(
                self.scenes, self.strips, _IMAGE_BLOCKS if self.has_images else _TABLE_BLOCKS
            )
        wanted = min(max(round(share * len(groups)), 1), len(groups) - 1)
        # Evenly spaced, since data is often sorted by kind.
        phase = np.random.default_rng(seed).random()
        held = {int((n + phase) * len(groups) / wanted) for n in range(wanted)}
        kept = [strip for n, group in enumerate(groups) if n not in held for strip in group]
        return self.subset(kept), self.subset([s for n in sorted(held) for s in groups[n]])

    def subset(self, strips: list[Strip]) -> "TrainingSet":
        """The set of some of this one's strips."""
        return TrainingSet(self.scenes, self.layout, strips, self.left_out)

    def mapped(self, *functions: Callable[[Image], Image]) -> "TrainingSet":
        """A view that passes each image through each function in turn, giving one copy apiece.

        Functions run again on every pass, so must be repeatable. They may change the channels,
        bands and size. A split keeps all copies of an image on one side.
        """
        return _MappedSet(self, functions)

    def image(self, run: Strip, number: int) -> Image:
        """The rows that `run` touches, with only its own pixels valid."""
        scene = self.scenes[run.scene]
        first = run.start // scene.row_size * scene.row_size
        last = -(-run.stop // scene.row_size) * scene.row_size
        rgb, spectra, mask, weights = scene.read(slice(first, last))
        valid = screen(rgb, spectra, mask, weights)[0]
        valid[: run.start - first] = valid[run.stop - first :] = False
        shape = (-1, *scene.shape[1:])
        return Image(
            rgb.reshape(*shape, self.channels),
            spectra.reshape(*shape, self.bands),
            valid.reshape(shape),
            None if weights is None else weights.reshape(shape),
            number,
        )

    def _at(self, ranks: Array) -> Batch:
        order = np.argsort(ranks)
        places = np.empty_like(order)
        places[order] = np.arange(len(order))
        return gathered(self.scenes, self.strips, ranks[order])[places]

    def _ranks(self, count: int, seed: int | None) -> Array:
        return np.random.default_rng(seed).choice(self.count, min(count, self.count), replace=False)

    def _runs(self) -> list[Strip]:
        """The strips, with neighbours in one image joined."""
        runs: list[Strip] = []
        for strip in self.strips:
            if (
                self.has_images
                and runs
                and (runs[-1].scene, runs[-1].stop) == (strip.scene, strip.start)
            ):
                runs[-1] = replace(runs[-1], stop=strip.stop, count=runs[-1].count + strip.count)
            else:
                runs.append(strip)
        return [run for run in runs if run.count]


class _MappedScenes(Sequence[Scene]):
    def __init__(self, source: TrainingSet, functions: Sequence[Callable[[Image], Image]]) -> None:
        self._source, self._functions, self._runs = source, functions, source._runs()

    def __len__(self) -> int:
        return len(self._runs) * len(self._functions)

    def __getitem__(self, number: Any) -> Any:
        run, variant = divmod(number, len(self._functions))
        with np.errstate(all="ignore"):
            image = self._functions[variant](self._source.image(self._runs[run], number))
        same_bands = image.spectra.shape[-1] == self._source.bands
        wavelengths = self._source.wavelengths if same_bands else None
        parts = (image.rgb, image.spectra, (image.valid,), image.weights)
        return Scene(*parts, wavelengths, self._source.quantity)


class _MappedSet(TrainingSet):
    def __init__(self, source: TrainingSet, functions: Sequence[Callable[[Image], Image]]) -> None:
        view = TrainingSet.from_scenes(_MappedScenes(source, functions))
        super().__init__(view.scenes, view.layout, view.strips, source.left_out)
        self._source, self._functions = source, functions

    def split(self, seed: int | None = 0, share: float = 0.25) -> tuple[TrainingSet, TrainingSet]:
        training, validation = self._source.split(seed, share)
        return training.mapped(*self._functions), validation.mapped(*self._functions)
