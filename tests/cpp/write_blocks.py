"""Write each contract case's program, with pixels and their float64 spectra, for the C++ tests.

Usage: python -m tests.cpp.write_blocks FOLDER
"""

import sys
from pathlib import Path

from respectra.runtime import reference
from respectra.runtime.packing import pack
from tests.contracts.case import all_cases
from tests.support import synthetic


def main(folder):
    folder.mkdir(parents=True, exist_ok=True)
    for case in all_cases():
        for model in [case.fitted(), *(case.fit(count, 40) for count in case.other_channels[-1:])]:
            program = model.program
            if program.stages[0].previous:
                continue
            spectra = synthetic.spectra(203, model.bands, seed=99)
            pixels = synthetic.camera(program.channels, model.bands).observe(spectra)
            answers = {
                "test.pixels": pixels,
                "test.spectra": reference.run(program, pixels),
                "test.ties": 2.0 * case.ties,
            }
            (folder / f"{case.name}-{model.channels}").write_bytes(pack(program.packed() | answers))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
