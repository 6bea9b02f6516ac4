"""Real worker processes, on loopback."""

import os
import shutil

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

import respectra as rs
from respectra.cli import main
from tests.support import synthetic
from tests.support.assertions import assert_precise

distributed = pytest.importorskip("distributed")
da = pytest.importorskip("dask.array")
zarr = pytest.importorskip("zarr")

WORKERS, WORKER_BYTES = 2, 400 * 2**20


@pytest.fixture(scope="module")
def client():
    with (
        distributed.LocalCluster(
            n_workers=WORKERS,
            threads_per_worker=1,
            memory_limit=WORKER_BYTES,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0", "dashboard": False},
        ) as cluster,
        distributed.Client(cluster) as connection,
    ):
        yield connection


def test_a_cube_larger_than_the_workers_memory(client, scene_net, tmp_path):
    rows = synthetic.camera().observe(synthetic.scene(8, 2048))
    image = np.tile(rows, (448, 1, 1)) * np.linspace(0.2, 1, 3584, dtype=np.float32)[:, None, None]
    zarr.create_array(tmp_path / "image.zarr", data=image, chunks=(64, 2048, 3), compressors=None)
    spectra = scene_net.predict(da.from_zarr(tmp_path / "image.zarr"))
    assert spectra.nbytes > WORKERS * WORKER_BYTES
    workers = set(client.nthreads())
    stored = zarr.create_array(
        tmp_path / "cube.zarr",
        shape=spectra.shape,
        chunks=spectra.chunksize,
        dtype=spectra.dtype,
        compressors=None,
    )
    spectra.store(stored, lock=False)
    assert set(client.nthreads()) == workers
    for number, strip in enumerate(scene_net.predict_strips(image, rows=64)):
        assert np.array_equal(stored[64 * number : 64 * (number + 1)], strip)
    shutil.rmtree(tmp_path)


def test_folders_are_reconstructed(client, photo, tmp_path):
    (tmp_path / "photos").mkdir()
    for number in range(3):
        Image.fromarray(photo >> number).save(tmp_path / f"photos/{number}.png")
    command = ["reconstruct", tmp_path / "photos", "-o", tmp_path / "cubes", "--format", "npy"]
    with distributed.get_task_stream(client) as tasks:
        assert main([*map(str, command), "--scheduler", client.scheduler.address]) == 0
    assert len(tasks.data) >= 3
    for number in range(3):
        assert_array_equal(
            np.load(tmp_path / f"cubes/{number}.npy"), rs.reconstruct(photo >> number)
        )


def test_evaluation_matches_the_local_one(client):
    def error(**settings):
        scenes, camera = synthetic.pairs()[1], synthetic.camera()
        return rs.evaluation.cross_validate("lr", scenes, camera=camera, **settings).mean("mrae")

    assert error(scheduler=client.scheduler.address) == error()


def test_a_fit_survives_the_loss_of_a_worker(client, image, tmp_path, monkeypatch):
    monkeypatch.setattr("respectra.solvers.strips._STRIP_VALUES", 32 * 640)
    rgb, cube = (np.concatenate(part) for part in synthetic.pairs())
    driver, reads = os.getpid(), tmp_path / "reads"

    def read(block):
        """The worker that makes the twentieth read dies, in the middle of a pass."""
        with reads.open("ab", buffering=0) as log:
            log.write(b"." if os.getpid() != driver else b"")
            if os.getpid() != driver and log.tell() == 20:
                os._exit(1)
        return block

    client.wait_for_workers(WORKERS)
    workers = set(client.nthreads())
    spectra = da.from_array(cube, (16, -1, -1)).map_blocks(read, meta=cube[:0])
    spread = rs.PolynomialRegression(order=3).fit(da.from_array(rgb, 50), spectra)
    assert workers - set(client.nthreads())
    local = rs.PolynomialRegression(order=3).fit(rgb, cube)
    assert_precise(spread.reference(image), local.reference(image), 1e-9)
