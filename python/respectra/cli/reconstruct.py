"""Turn photos into spectral cubes.

examples:
  respectra reconstruct photo.jpg -o cube.hdr
  respectra reconstruct photos/ -o cubes/ --format mat --bands 450,550,650
  respectra reconstruct shot.dng -o cube.hdr --camera nikon.csv --illuminant A
  respectra reconstruct ntire.png -o cube.mat --model model.npz --encoding linear"""

from __future__ import annotations

import argparse
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from respectra.cli import models, options
from respectra.cli.messages import EXPECTED_ERRORS, describe, printable, progress, report, span

if TYPE_CHECKING:
    from respectra._types import Array, Encoding
    from respectra.methods.base import Model

FORMATS = ("envi", "npy", "npz", "mat", "mat5", "mat7.3", "tiff", "hdf5", "zarr", "png")
# A strip this small is still in the processor's cache when it is written.
_STRIP_BYTES = 6 * 2**20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("photos", nargs="+", type=Path, metavar="PHOTO", help="photos, or folders of them")
    add(
        "-o",
        "--output",
        type=Path,
        required=True,
        metavar="CUBE",
        help="a file (.hdr for ENVI, .npy, .npz, .mat, .tif, .h5, .zarr), or a folder for cubes",
    )
    add(
        "--format",
        choices=FORMATS,
        metavar="NAME",
        help=f"{', '.join(FORMATS)} (default: by the suffix, and envi in a folder)",
    )
    add(
        "--bands",
        type=options.wavelength_list,
        metavar="NM",
        help="only these wavelengths, such as 450,550,650 or 400:20:700",
    )
    add("--dtype", choices=("float16", "float32", "float64"), help="(default: float32)")
    existing = parser.add_mutually_exclusive_group()
    options.add_force(existing)
    existing.add_argument("--skip-existing", action="store_true", help="resume an earlier run")
    add("-q", "--quiet", action="store_true", help="print only errors")
    add("--threads", type=options.positive_integer, metavar="N", help="(default: all cores)")
    add("--scheduler", metavar="ADDRESS", help="a Dask scheduler whose workers see these paths")
    models.add_model_options(parser)


@dataclass(frozen=True)
class Job:
    """Reconstructs one photo. It is picklable, so that a Dask worker can run it."""

    model: Model
    encoding: Encoding | None
    #: Arguments for `write_strips`.
    writing: dict[str, Any]
    threads: int | None = None
    show_progress: bool = False

    def __call__(self, paths: tuple[Path, Path]) -> tuple[bool, str]:
        """Whether it worked, and a line that says what was written or why not."""
        try:
            return True, self.reconstruct(*paths)
        except EXPECTED_ERRORS as error:
            line = describe(error)
            return False, line if any(str(p) in line for p in paths) else f"{paths[0]}: {line}"

    def reconstruct(self, source: Path, target: Path) -> str:
        from respectra.io.images import open_photo
        from respectra.io.writing import write_strips

        model = self.model
        photo = open_photo(source, model=model, encoding=self.encoding)
        shape = (*photo.values.shape[:2], model.bands)
        strips = _ahead(self._strips(photo.values, photo.encoding))
        if self.show_progress:
            strips = _with_progress(strips, source.name, shape[0])
        write_strips(target, strips, shape, model.wavelengths, **self.writing)
        size = f"{shape[1]} x {shape[0]} pixels, {model.bands} bands"
        return f"{size} of {model.quantity}, {span(model.wavelengths)}"

    def _strips(self, image: Any, encoding: Encoding) -> Iterator[Array]:
        model, dtype = self.model, self.writing["dtype"]
        row_bytes = image.shape[1] * model.bands * (8 if dtype == "float64" else 4)
        rows = None if model.halo else max(1, _STRIP_BYTES // row_bytes)
        return model.predict_strips(image, encoding, rows, dtype=dtype, threads=self.threads)


def _ahead(strips: Iterator[Array]) -> Iterator[Array]:
    """The same strips, each computed while the one before is being written."""
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(next, strips, None)
        while (strip := coming.result()) is not None:
            coming = pool.submit(next, strips, None)
            yield strip


def _with_progress(strips: Iterator[Array], label: str, rows: int) -> Iterator[Array]:
    with progress(None, label, "rows", rows) as bar:
        for strip in strips:
            yield strip
            bar.update(len(strip))


def run(arguments: argparse.Namespace) -> int:
    from respectra._jobs import map_jobs
    from respectra.io.images import find_photos

    photos = [photo for given in arguments.photos for photo in find_photos(given)]
    is_batch = _is_batch(arguments)
    targets = _targets(photos, arguments) if is_batch else [arguments.output]
    pairs, failures = _without_existing(photos, targets, arguments)
    if pairs:
        job = _job(arguments, len(pairs) == 1 and not (arguments.scheduler or arguments.quiet))
        if is_batch:
            arguments.output.mkdir(parents=True, exist_ok=True)
        # A worker has its own working directory.
        sent = [(a.absolute(), b.absolute()) for a, b in pairs] if arguments.scheduler else pairs
        results = zip(map_jobs(job, sent, arguments.scheduler), pairs, strict=True)
        with progress(None, "reconstructing", "photos", len(pairs)) as bar:
            for (worked, line), (_, target) in results:
                bar.clear()
                if not worked:
                    report(f"error: {line}")
                elif not arguments.quiet:
                    print(printable(f"{target}: {line}"), flush=True)
                failures += not worked
                bar.update()
    if failures and len(photos) > 1:
        report(f"{failures} of {len(photos)} photos failed")
    return int(failures > 0)


def _job(arguments: argparse.Namespace, show_progress: bool) -> Job:
    model = models.model_from(arguments, arguments.bands)
    if arguments.bands:
        model = model.select_bands(sorted(set(arguments.bands)))
    writing = {
        "dtype": arguments.dtype or "float32",
        "format": arguments.format,
        "quantity": model.quantity,
        "camera": model.camera,
        "model": models.model_name(arguments, model),
    }
    return Job(model, arguments.encoding, writing, arguments.threads, show_progress)


def _is_batch(arguments: argparse.Namespace) -> bool:
    """Whether the output is a folder for cubes, and not a cube."""
    from respectra.io.writing import FORMATS as WRITERS

    output, suffix = arguments.output, arguments.output.suffix.lower()
    names_a_cube = any(suffix in suffixes for _, suffixes in WRITERS.values()) and bool(suffix)
    if len(arguments.photos) > 1 or arguments.photos[0].is_dir():
        if names_a_cube:
            raise ValueError(f"several photos cannot share {output}; give a folder and --format")
        return True
    if arguments.format == "png":
        return False
    return not names_a_cube and (output.is_dir() or not suffix)


def _targets(photos: list[Path], arguments: argparse.Namespace) -> list[Path]:
    from respectra.io.writing import FORMATS as WRITERS

    suffix = WRITERS[arguments.format or "envi"][1][0]
    # A camera saves IMG_1.JPG beside IMG_1.DNG.
    stems = Counter(photo.stem.lower() for photo in photos)
    names = [p.stem if stems[p.stem.lower()] == 1 else f"{p.stem}_{p.suffix[1:]}" for p in photos]
    [(name, count)] = Counter(name.lower() for name in names).most_common(1)
    if count > 1:
        raise ValueError(f"{count} photos are called {name}; give each folder its own output")
    return [arguments.output / (name + suffix) for name in names]


def _without_existing(
    photos: list[Path], targets: list[Path], arguments: argparse.Namespace
) -> tuple[list[tuple[Path, Path]], int]:
    """The pairs to work on, and how many were reported because they would overwrite something."""
    from respectra.io.writing import files_written

    inputs = {path.resolve(): path for path in photos}
    pairs, failures = [], 0
    for photo, target in zip(photos, targets, strict=True):
        files = files_written(target, arguments.format)
        if arguments.skip_existing and all(file.exists() for file in files):
            continue
        try:
            for file in files:
                related = (photo, inputs.get(file.resolve()), arguments.model)
                options.refuse_overwrite(file, arguments.force, related)
            pairs.append((photo, target))
        except FileExistsError as error:
            report(f"error: {error}")
            failures += 1
    return pairs, failures
