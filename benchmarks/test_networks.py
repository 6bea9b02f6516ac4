"""The networks on the standard image, and the time to make them."""

import subprocess
import sys

import numpy as np
import pytest

import respectra as rs
from benchmarks import subjects, yardsticks
from benchmarks.rivals.networks import numpy_network, torch_training
from respectra.solvers.network_training import Trainee, train_networks
from tests.support import datasets, synthetic
from tests.support.assertions import pixel_errors

MOST_W = {"PixelNet": 1.5, "SceneNet": 2.5}


@pytest.mark.parametrize("name", MOST_W)
def test_network_on_standard_image(race, name):
    model, image = subjects.model(name), yardsticks.standard_image()
    out = model.predict(image)
    race(lambda: model.predict(image, out=out)).within(
        "W", lambda: yardsticks.fill(out), MOST_W[name]
    )


def test_scene_level(race):
    model, image = subjects.model("SceneNet"), yardsticks.standard_image()
    out = model.predict(image)
    race(lambda: model.level(image)).within("W", lambda: yardsticks.fill(out))


def test_network_on_six_channels(race):
    model = rs.for_camera(synthetic.camera(6), "E")
    image = model.camera.observe(yardsticks.standard_cube()[:650])
    out = model.predict(image)
    ours = out[::16, ::16].copy()
    row = race(lambda: model.predict(image, out=out))
    work = sum(layer.size for layer in model.program.stages[0].layers) * image[..., 0].size
    row.within("its layers' multiply-adds", lambda: yardsticks.multiply_adds(work))
    rival = numpy_network(model.program)
    row.faster("NumPy", lambda: rival(image, out), 2)
    assert np.median(pixel_errors(out[::16, ::16], ours)) < 1e-4


def test_three_bands_without_the_cube(race):
    model, image = subjects.model("PixelNet"), yardsticks.standard_image()
    folded, cube = model.select_bands([450, 550, 650]), model.predict(image)
    out = folded.predict(image)
    race(lambda: folded.predict(image, out=out)).faster(
        "the cube, then three bands",
        lambda: model.predict(image, out=cube).take([5, 15, 25], axis=-1, out=out),
    )


def test_uncertainty(race):
    model, image = subjects.model("PixelNet"), yardsticks.standard_image()
    race(lambda: model.predict(image, return_uncertainty=True)).within(
        "three new cubes", lambda: [model.predict(image) for _ in range(3)]
    )


@pytest.mark.parametrize("name", MOST_W)
def test_fit_network_on_all_of_cave(race, name):
    model, cubes = getattr(rs, name)(camera=yardsticks.camera()), datasets.cave_cubes()
    images = [model.camera.observe(cube) for cube in cubes]
    race(lambda: model.fit(images, cubes), once=True).within("1 s", 1, 20)


def test_training_steps(race):
    pytest.importorskip("torch")
    random = np.random.default_rng(0)
    inputs, targets, weights = (random.random((100_000, n), np.float32) for n in (7, 31, 31))
    lesson = (inputs, targets, weights, [Trainee(0.1, len(inputs))], (64, 64), 2000)
    race(lambda: train_networks(*lesson, random)).faster(
        "PyTorch", lambda: torch_training(inputs, targets, weights, (64, 64), 2000), 2
    )


@pytest.mark.parametrize("illuminant", ["D65", None])
def test_for_camera(race, illuminant):
    camera = rs.Camera.named("nikon-d5100")
    race(lambda: rs.for_camera(camera, illuminant)).within("1 s", 1, 2)


def test_for_camera_in_a_new_process(race):
    command = [sys.executable, "-c", "import respectra as rs; rs.for_camera('nikon-d5100')"]
    race(lambda: subprocess.run(command, check=True)).within("1 s", 1, 2)
