"""Running and training HSCNN-R in PyTorch, which is imported only inside these functions."""

import math
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np

from respectra._core import thread_count
from respectra._types import Array
from respectra.runtime.stages.relay import Relay
from respectra.solvers.compute import Compute
from respectra.solvers.patch_pool import PatchPool
from respectra.solvers.progress import progress
from respectra.solvers.training_set import TrainingSet

_CHECKS = 20
_VALIDATION_BATCHES = 8
_WARM_UP = 0.05
_SERIAL_WORK = 2**25
# Channels are so alike that whitening them speeds training; fully, it would amplify noise.
_LEAST_SPREAD = 0.05


@dataclass(frozen=True)
class Schedule:
    blocks: int
    filters: int
    batch: int
    steps: int
    rate: float


def forward(kernels: Sequence[Any], biases: Sequence[Any], images: Any) -> Any:
    """Tensors of (batch, rows, columns, channels) to (batch, rows, columns, outputs)."""
    from torch.nn.functional import conv2d

    def layer(number: int, values: Any) -> Any:
        return conv2d(values, kernels[number], biases[number], padding=1)

    values = first = layer(0, images.permute(0, 3, 1, 2))
    for number in range(1, len(kernels) - 2, 2):
        values = layer(number + 1, layer(number, values).relu_()).add_(values).relu_()
    return layer(-1, layer(-2, values).add_(first).relu_()).permute(0, 2, 3, 1)


def infer(kernels: list[Array], biases: list[Array], image: Array, compute: Compute) -> Array:
    """The network on one finite (rows, columns, channels) image, in that image's precision."""
    import torch

    def job() -> Array:
        pixels = torch.from_numpy(np.ascontiguousarray(image[None])).to(compute.device or "cpu")
        weights = ([torch.from_numpy(a).to(pixels) for a in part] for part in (kernels, biases))
        with torch.inference_mode():
            return np.asarray(forward(next(weights), next(weights), pixels)[0].cpu().numpy())

    return np.asarray(_worker(compute, math.prod(image.shape[:2]) * kernels[1].size)(job))


def train(
    schedule: Schedule,
    head: Relay,
    data: TrainingSet,
    patches: PatchPool,
    held_out: PatchPool | None,
    random: np.random.Generator,
    compute: Compute,
) -> tuple[list[Array], list[Array]]:
    """Each layer's float32 (outputs, inputs, 3, 3) kernel, and its biases."""
    checks = (
        [held_out.draw(schedule.batch, random) for _ in range(_VALIDATION_BATCHES)]
        if held_out
        else []
    )
    interval = math.ceil(schedule.steps / _CHECKS)
    least, best = math.inf, None
    run = _worker(compute, 9 * schedule.filters**2 * schedule.batch * patches.area)
    trainer = run(_Trainer, schedule, head, data, random, compute.device or "cpu")
    for step in progress(range(schedule.steps), "training"):
        done = (step + 0.5) / schedule.steps
        rate = schedule.rate * min(done / _WARM_UP, 1) * (1 + math.cos(math.pi * done)) / 2
        run(trainer.step, patches.draw(schedule.batch, random), rate)
        last = step == schedule.steps - 1
        if last or (checks and step % interval == 0):
            error = run(trainer.error, checks or [patches.draw(schedule.batch, random)])
            if error < least:
                least, best = error, run(trainer.arrays)
    if best is None:
        raise ValueError("the network's training diverged; lower learning_rate")
    return best


class _Trainer:
    """The network on whitened colours and on spectra of about unit size."""

    def __init__(
        self,
        schedule: Schedule,
        head: Relay,
        data: TrainingSet,
        random: np.random.Generator,
        device: str,
    ) -> None:
        import torch

        self._device, self._level = device, data.summary.level
        colours = data.preview.rgb.astype(float)
        values, axes = np.linalg.eigh(colours.T @ colours / len(colours))
        self._whiten = (axes / np.sqrt(np.maximum(values, _LEAST_SPREAD**2 * values[-1])))[:, ::-1]
        skip = np.zeros((head.channels, head.outputs)) if head.skip is None else head.skip
        self._head = [self._tensor(part) for part in (self._whiten, head.table * self._level, skip)]

        shade = np.maximum(
            np.abs(data.preview.spectra).mean(axis=1, keepdims=True), data.summary.floor
        )
        targets = (data.preview.spectra - colours @ skip) @ head.table.T / self._level
        linear = np.linalg.lstsq(colours @ self._whiten / shade, targets / shade, rcond=1e-3)[0]
        kernels = _initial_kernels(schedule, linear, random)
        layout = torch.channels_last
        self._kernels = [self._tensor(k).to(memory_format=layout).requires_grad_() for k in kernels]
        self._biases = [self._tensor(np.zeros(len(k))).requires_grad_() for k in kernels]
        self._adam = torch.optim.Adam([{"params": self._kernels}, {"params": self._biases}])

    def step(self, batch: tuple[Array, ...], rate: float) -> None:
        # A bias that moved as fast as a weight would swamp the darkest pixels.
        for group, share in zip(self._adam.param_groups, (1, 0.1), strict=True):
            group["lr"] = rate * share
        self._adam.zero_grad()
        self._loss(batch).backward()
        self._adam.step()

    def error(self, batches: list[tuple[Array, ...]]) -> float:
        import torch

        with torch.no_grad():
            return sum(float(self._loss(batch)) for batch in batches)

    def arrays(self) -> tuple[list[Array], list[Array]]:
        """The weights for plain colours and spectra."""
        kernels, biases = (
            [tensor.detach().cpu().numpy().copy() for tensor in part]
            for part in (self._kernels, self._biases)
        )
        kernels[0] = np.einsum("fwij,cw->fcij", kernels[0], self._whiten)
        kernels[-1], biases[-1] = kernels[-1] * self._level, biases[-1] * self._level
        return [np.ascontiguousarray(kernel, np.float32) for kernel in kernels], biases

    def _loss(self, batch: tuple[Array, ...]) -> Any:
        rgb, spectra, prices = map(self._tensor, batch)
        whiten, table, skip = self._head
        estimates = forward(self._kernels, self._biases, rgb @ whiten) @ table + rgb @ skip
        return ((estimates - spectra).abs() * prices).sum()

    def _tensor(self, values: Array) -> Any:
        import torch

        return torch.from_numpy(np.ascontiguousarray(values, np.float32)).to(self._device)


def _initial_kernels(schedule: Schedule, linear: Array, random: np.random.Generator) -> list[Array]:
    """Random kernels, except that the network starts as this (channels, outputs) regression."""
    channels, outputs = linear.shape
    widths = [channels, *[schedule.filters] * (2 * schedule.blocks + 2), outputs]
    kernels = [
        random.normal(0, math.sqrt(2 / (9 * inputs)), (filters, inputs, 3, 3))
        for inputs, filters in pairwise(widths)
    ]
    # Most of what a pixel's spectrum depends on is the pixel.
    for kernel in kernels:
        kernel *= np.pad([[2.5]], 1, constant_values=0.25)
    for kernel in kernels[2:-2:2]:
        kernel *= 0.1
    kernels[-2] *= 0.01
    kernels[-1][:] = 0
    # Pairs of filters carry each channel's positive and negative part through the last ReLU.
    carried = min(channels, schedule.filters // 2)
    signs = np.kron([[1], [-1]], np.eye(carried, channels))
    kernels[0][: 2 * carried] = 0
    kernels[0][: 2 * carried, :, 1, 1] = signs
    kernels[-1][:, : 2 * carried, 1, 1] = (signs @ linear).T
    return kernels


def _worker(compute: Compute, work: int) -> Callable[..., Any]:
    """Runs jobs, each of about `work` multiply-adds a layer, on a thread of our own.

    OpenMP's pool and its size belong to the thread that uses them, so this works after `fork()`,
    and leaves the caller's settings alone.
    """
    import torch

    threads = thread_count(compute.threads) if work > _SERIAL_WORK else 1

    def limited(job: Callable[..., Any], *arguments: Any) -> Any:
        # PyTorch would otherwise set its own count on first use.
        torch.get_num_threads()
        _openmp().limit(limits=threads)
        return job(*arguments)

    return lambda *call: _pool(os.getpid()).submit(limited, *call).result()


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """Its threads stay. One that ends holds a lock in MKL, which a `fork()` could inherit."""
    return ThreadPoolExecutor(os.cpu_count())


@cache
def _openmp() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="openmp")
