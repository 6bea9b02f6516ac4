"""A small network on chromaticity, and optionally on brightness relative to the image's level."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from respectra._storable import checked_array
from respectra._types import Array
from respectra.optics.camera import MOST_CHANNELS
from respectra.runtime.stages.stage import Stage

MOST_LAYERS, MOST_UNITS = 8, 512
# The kernels work out this many units at once.
_UNIT_BLOCK = 8
# Added to a share before its logarithm, which spreads out the saturated colours.
_SHARE_FLOOR = 0.01
# Outputs are capped, so that a colour far from any training data stays finite.
_HIGHEST_OUTPUT = 40.0


def network_inputs(
    pixels: Array, basis: Array, octaves: tuple[float, float] | None, level: Any = 1.0
) -> tuple[Array, Array]:
    """A network's (n, features) inputs, and the (n, 1) brightness that scales its output.

    Brightness is the L1 norm of `pixel @ basis`. The features are each coordinate's share of it,
    their logarithms and, if `octaves` gives its range, `log2(brightness / level)`.
    """
    coordinates = pixels @ basis
    brightness = np.abs(coordinates).sum(axis=1, keepdims=True)
    shares = np.maximum(coordinates, 0) / np.where(brightness > 0, brightness, 1)
    features = [shares, np.log2(shares + _SHARE_FLOOR)]
    if octaves is not None:
        features.append(np.log2(np.clip(brightness / level, *np.exp2(octaves))))
    return np.hstack(features), brightness


@dataclass(frozen=True, eq=False, kw_only=True)
class Network(Stage):
    """The weights are `brightness * 2**output`, for a network on `network_inputs`.

    `layers` are (inputs + 1, units) matrices with the biases last. All but the last are rectified.
    """

    basis: Array
    layers: tuple[Array, ...]
    octaves: tuple[float, float] | None = None

    kind = "network"

    def __post_init__(self) -> None:
        self._freeze("basis", (len(self.basis), len(self.basis)))
        if self.octaves is not None:
            low, high = checked_array(self.octaves, "octaves", (2,))
            if not -100 < low < high < 100:
                raise ValueError(f"octaves must be a rising range, not {self.octaves}")
            object.__setattr__(self, "octaves", (float(low), float(high)))
        width = 2 * self.channels + (self.octaves is not None)
        layers = []
        for layer in self.layers:
            layers.append(checked_array(layer, "a layer", (width + 1, None)))
            width = layers[-1].shape[1]
        widest = max((layer.shape[1] for layer in layers[:-1]), default=0)
        if not 0 < len(layers) <= MOST_LAYERS or widest > MOST_UNITS:
            raise ValueError(f"a network has 1 to {MOST_LAYERS} layers of up to {MOST_UNITS} units")
        if self.channels > MOST_CHANNELS:
            raise ValueError(f"a network takes at most {MOST_CHANNELS} channels")
        object.__setattr__(self, "layers", tuple(layers))
        super().__post_init__()

    @property
    def channels(self) -> int:
        return len(self.basis)

    @property
    def rows(self) -> int:
        return int(self.layers[-1].shape[1])

    @property
    def homogeneous(self) -> bool:
        return self.octaves is None

    def encode(self, pixels: Array, previous: Array | None, level: float) -> tuple[Array, None]:
        values, brightness = network_inputs(pixels, self.basis, self.octaves, level)
        for layer in self.layers[:-1]:
            values = np.maximum(values @ layer[:-1] + layer[-1], 0)
        outputs = values @ self.layers[-1][:-1] + self.layers[-1][-1]
        return brightness * np.exp2(np.minimum(outputs, _HIGHEST_OUTPUT)), None

    def parameters(self) -> dict[str, Any]:
        # Each block of units has its own (inputs + 1, block) matrix.
        padded = [np.pad(m, ((0, 0), (0, -m.shape[1] % _UNIT_BLOCK))) for m in self.layers]
        blocks = [m.reshape(len(m), -1, _UNIT_BLOCK).swapaxes(0, 1).ravel() for m in padded]
        return {
            "basis": self.basis.astype(np.float32),
            "units": np.array([layer.shape[1] for layer in self.layers], np.int32),
            "matrices": np.concatenate(blocks).astype(np.float32),
            "relative": self.octaves is not None,
            "relative_range": np.exp2(self.octaves or (0, 0)).astype(np.float32),
            "share_floor": _SHARE_FLOOR,
            "highest_output": _HIGHEST_OUTPUT,
        }
