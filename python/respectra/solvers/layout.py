"""What the scenes of a training set must agree on."""

from dataclasses import dataclass, replace

from respectra._types import Array, Quantity
from respectra.optics.resampling import same_wavelengths
from respectra.solvers.scenes import Scene


@dataclass(frozen=True)
class Layout:
    """`has_images` says that every scene has rows and columns."""

    channels: int
    bands: int
    has_images: bool
    wavelengths: Array | None
    quantity: Quantity | None

    @classmethod
    def of(cls, scene: Scene) -> "Layout":
        has_images = len(scene.shape) > 1
        return cls(scene.channels, scene.bands, has_images, scene.wavelengths, scene.quantity)

    def joined(self, other: "Layout", name: str) -> "Layout":
        """What both say, or an error that calls the other `name`."""
        if (other.channels, other.bands) != (self.channels, self.bands):
            raise ValueError(
                f"{name} has {other.channels} channels and {other.bands} bands, not "
                f"{self.channels} and {self.bands}; put both last, and use one camera and one grid"
            )
        grids = [grid for grid in (self.wavelengths, other.wavelengths) if grid is not None]
        if grids and not same_wavelengths(grids[0], grids[-1]):
            spans = [f"{grid[0]:g}-{grid[-1]:g} nm" for grid in grids]
            raise ValueError(
                f"{name} has other wavelengths ({spans[1]}) than the rest of the data "
                f"({spans[0]}); resample them to one grid"
            )
        if self.quantity and other.quantity and self.quantity != other.quantity:
            raise ValueError(f"{name} is {other.quantity}, not {self.quantity}; do not mix them")
        return replace(
            self,
            has_images=self.has_images and other.has_images,
            wavelengths=grids[0] if grids else None,
            quantity=self.quantity or other.quantity,
        )
