"""Keeps a small exported model for each kind of stage: `python -m tests.interop.store_exports`."""

from pathlib import Path

import numpy as np

from respectra.interop.export import EXPORT_VERSION, exported_bytes
from tests.contracts.case import all_cases
from tests.support import synthetic
from tests.support.embedding import model_of
from tests.support.programs import KINDS, random_program

BANDS = 8


def smallest_of_each_stage():
    found = {}
    for case in all_cases():
        model = case.fit(bands=BANDS)
        if model.per_pixel and not model.program.stages[0].previous:
            for stage in model.program.stages:
                found.setdefault(stage.kind, []).append(model)
    return {
        kind: min(models, key=lambda m: len(exported_bytes(m))) for kind, models in found.items()
    }


def main():
    models = smallest_of_each_stage()
    models |= {kind: model_of(random_program(kind, BANDS)) for kind in KINDS}
    pixels = synthetic.camera().observe(synthetic.spectra(12, seed=5))[None]
    arrays = {"pixels": pixels}
    for name, model in models.items():
        arrays[name] = np.frombuffer(exported_bytes(model), np.uint8)
        arrays[f"{name}.spectra"] = model.predict(pixels)
    np.savez_compressed(Path(__file__).parent / f"exported/format-{EXPORT_VERSION}.npz", **arrays)


if __name__ == "__main__":
    main()
