"""The networks' work, written well in NumPy and PyTorch."""

from itertools import pairwise

import numpy as np

from respectra.optics.metamers import BAND_FLOOR, ColourSpace
from respectra.runtime.stages.network import network_inputs

TILE = 2048


def numpy_correction(correction):
    """`correct(pixels, estimates, out)`. It only clips where ours solves again."""
    space = ColourSpace.of(correction.sensitivities, correction.weakest)
    seen, coordinates = space.basis.astype(np.float32), space.coordinates.astype(np.float32)
    rank = seen.shape[1]
    pairs = (seen[:, :, None] * seen[:, None]).reshape(len(seen), -1)

    def correct(pixels, estimates, out):
        floors = BAND_FLOOR * np.maximum(estimates.max(axis=1, keepdims=True), 1e-9)
        weights = (np.maximum(estimates, 0) + floors) ** 2
        misses = pixels @ coordinates - estimates @ seen
        amounts = np.linalg.solve((weights @ pairs).reshape(-1, rank, rank), misses[..., None])
        estimates += weights * (amounts[..., 0] @ seen.T)
        np.maximum(estimates, 0, out=out)

    return correct


def numpy_network(program):
    """A network and its correction in float32 tiles."""
    network, correction = program.stages
    *hidden, last = (layer.astype(np.float32) for layer in network.layers)
    basis, gains = network.basis.astype(np.float32), np.diag(network.table).astype(np.float32)
    correct = numpy_correction(correction)

    def run(image, out):
        pixels, spectra = image.reshape(-1, len(basis)), out.reshape(-1, len(gains))
        for start in range(0, len(pixels), TILE):
            tile = pixels[start : start + TILE]
            values, brightness = network_inputs(tile, basis, None)
            for layer in hidden:
                values = values @ layer[:-1]
                values += layer[-1]
                np.maximum(values, 0, out=values)
            estimates = np.exp2(values @ last[:-1] + last[-1]) * gains * brightness
            correct(tile, estimates, spectra[start : start + TILE])

    return run


def torch_training(inputs, targets, weights, hidden, steps, batch=128):
    """The same network, loss and batches, with PyTorch's fused AdamW."""
    import torch

    inputs, targets, weights = map(torch.from_numpy, (inputs, targets, weights))
    sizes = [inputs.shape[1], *hidden, targets.shape[1]]
    layers = [m for pair in pairwise(sizes) for m in (torch.nn.Linear(*pair), torch.nn.ReLU())]
    network = torch.nn.Sequential(*layers[:-1])
    optimiser = torch.optim.AdamW(network.parameters(), 0.01, fused=True)
    for picks in torch.randint(len(inputs), (steps, batch)):
        optimiser.zero_grad()
        errors = (torch.exp2(network(inputs[picks])) - targets[picks]).abs()
        (errors * weights[picks]).sum().backward()
        optimiser.step()
