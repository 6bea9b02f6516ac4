"""Joins what gpu.sh measured with the card it ran on: python -m benchmarks.gpu_record FOLDER OUT"""

import json
import sys
from datetime import UTC, datetime
from pathlib import Path

import cupy


def record(folder):
    runtime = cupy.cuda.runtime
    outcomes = sorted((folder / "logs").glob("*.outcome"))
    return {
        "card": runtime.getDeviceProperties(cupy.cuda.Device().id)["name"].decode(),
        "driver": runtime.driverGetVersion(),
        "cupy": cupy.__version__,
        "date": datetime.now(UTC).date().isoformat(),
        "checks": {path.stem: path.read_text().strip() for path in outcomes},
        "benchmarks": json.loads((folder / "ratios.json").read_text()),
    }


if __name__ == "__main__":
    folder, target = map(Path, sys.argv[1:])
    text = json.dumps(record(folder), indent=1)
    target.parent.mkdir(exist_ok=True)
    target.write_text(text + "\n")
    print(f"Wrote {target}")
