"""Stores each model under contract, saved, and a model with each kind of stage, exported.

Run `python -m tests.stored.store`. What an archive already holds is never replaced.
"""

import tempfile
from pathlib import Path

import numpy as np

from respectra.interop.export import EXPORT_VERSION, exported_bytes
from respectra.runtime.model_file import FORMAT_VERSION
from tests.contracts.case import all_cases
from tests.support import synthetic

FOLDER = Path(__file__).parent
BANDS = 8


def saved_bytes(model):
    with tempfile.TemporaryDirectory() as folder:
        model.save(path := Path(folder) / "model.npz")
        return path.read_bytes()


def smallest_of_each_stage(models):
    found = {}
    for model in sorted(models, key=lambda model: len(saved_bytes(model))):
        if model.per_pixel and not model.program.stages[0].previous:
            found = {stage.kind: model for stage in model.program.stages} | found
    return found


def add(path, models, to_bytes):
    arrays = {"pixels": synthetic.camera().observe(synthetic.scene(4, 5, seed=5))}
    arrays = dict(np.load(path)) if path.exists() else arrays
    for name, model in models.items():
        if name not in arrays:
            arrays[name] = np.frombuffer(to_bytes(model), np.uint8)
            arrays[f"{name}.spectra"] = model.predict(arrays["pixels"])
    np.savez_compressed(path, **arrays)


def main():
    data = synthetic.pairs(bands=BANDS, size=(8, 8))
    camera = synthetic.camera(bands=BANDS)
    models = {case.name: case.finish(case.estimator(camera).fit(*data)) for case in all_cases()}
    add(FOLDER / f"saved-{FORMAT_VERSION}.npz", models, saved_bytes)
    stages = smallest_of_each_stage(models.values())
    add(FOLDER / f"exported-{EXPORT_VERSION}.npz", stages, exported_bytes)


if __name__ == "__main__":
    main()
