"""Photos, spectral cubes, camera sensitivities, illuminants and charts, as people save them."""

from respectra.io.cameras import read_camera, read_illuminant
from respectra.io.charts import Chart, read_chart
from respectra.io.cube import Cube
from respectra.io.errors import FileError
from respectra.io.images import read_image
from respectra.io.reading import find_cubes, read_cube
from respectra.io.writing import write_cube, write_strips

__all__ = [
    "Chart",
    "Cube",
    "FileError",
    "find_cubes",
    "read_camera",
    "read_chart",
    "read_cube",
    "read_illuminant",
    "read_image",
    "write_cube",
    "write_strips",
]
