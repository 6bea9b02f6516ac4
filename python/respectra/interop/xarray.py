"""Labelled arrays: the dimension of channels becomes one of wavelengths."""

from collections.abc import Hashable
from typing import Any

import xarray as xr

from respectra.interop.answers import converted
from respectra.io.cube import Cube
from respectra.io.wavelengths import is_wavelength_name, looks_like_wavelengths, to_nanometres
from respectra.methods.base import Model

WAVELENGTH = "wavelength"
_CHANNEL_NAMES = {"band", "bands", "c", "channel", "channels", "color", "colour", "rgb"}


def predict(model: Model, rgb: Any, *, channel_axis: Any = None, **options: Any) -> Any:
    """`model.predict` as a `DataArray`, lazy if `rgb` is.

    `channel_axis` is a dimension's name or number. By default it is the one named like channels,
    or else the only one of the right length, or else the last.
    """
    _check_type(rgb)
    dim = _channel_dim(rgb, model.channels, channel_axis)
    if WAVELENGTH in rgb.dims and dim != WAVELENGTH:
        raise ValueError(f"the pixels already have a dimension '{WAVELENGTH}'; rename it")
    if model.srgb:
        rgb = _in_rgb_order(rgb, dim)
    dims = [WAVELENGTH if name == dim else name for name in rgb.dims]
    plain = {name: _unlabelled(value, dims) for name, value in options.items()}
    answer = model.predict(rgb.data, channel_axis=rgb.get_axis_num(dim), **plain)

    coords = {name: coord for name, coord in rgb.coords.items() if dim not in coord.dims}
    coords.pop(WAVELENGTH, None)
    grid = {}
    if model.wavelengths is not None:
        grid[WAVELENGTH] = (WAVELENGTH, model.wavelengths, {"units": "nm"})

    def labelled(data: Any) -> xr.DataArray:
        if data.ndim < len(dims):
            return xr.DataArray(data, coords, [name for name in dims if name != WAVELENGTH])
        return xr.DataArray(data, coords | grid, dims, model.quantity, {"quantity": model.quantity})

    out = options.get("out")
    return converted(answer, labelled, out if isinstance(out, xr.DataArray) else None)


def training_array(array: Any) -> Any:
    """The values with channels or bands last, as a `Cube` if they have wavelengths."""
    _check_type(array)
    named = [dim for dim in array.dims if is_wavelength_name(str(dim))] or _named_like_channels(
        array
    )
    if not named:
        return array.data
    dim = named[-1]
    data = array.transpose(..., dim).data
    if array[dim].dtype.kind not in "iuf" or not looks_like_wavelengths(array[dim].values):
        return data
    wavelengths = to_nanometres(array[dim].values, array[dim].attrs.get("units"))
    return Cube(data, wavelengths, array.attrs.get("quantity"))


def _check_type(array: Any) -> None:
    if not isinstance(array, xr.DataArray):
        raise TypeError(
            f"expected a DataArray, not a {type(array).__name__}; pick one of its variables, or "
            "stack them with .to_dataarray('channel')"
        )


def _named_like_channels(array: xr.DataArray) -> list[Hashable]:
    return [dim for dim in array.dims if str(dim).lower() in _CHANNEL_NAMES]


def _channel_dim(rgb: xr.DataArray, channels: int, choice: Any) -> Hashable:
    if choice is None and rgb.ndim:
        fitting = [dim for dim in rgb.dims if rgb.sizes[dim] == channels]
        return (_named_like_channels(rgb) or fitting or rgb.dims)[-1]
    if choice in rgb.dims:
        return choice
    if choice in range(-rgb.ndim, rgb.ndim):
        return rgb.dims[choice]
    raise ValueError(f"channel_axis must be one of the dimensions {rgb.dims}, not {choice!r}")


def _in_rgb_order(rgb: xr.DataArray, dim: Hashable) -> xr.DataArray:
    """Channels that are labelled red, green and blue, in that order."""
    labels = [str(label).lower() for label in rgb[dim].values]
    for names in (["r", "g", "b"], ["red", "green", "blue"]):
        if labels != names and sorted(labels) == sorted(names):
            return rgb.isel({dim: [labels.index(name) for name in names]})
    return rgb


def _unlabelled(value: Any, dims: list[Hashable]) -> Any:
    if not isinstance(value, xr.DataArray):
        return value
    return (
        value.transpose(*dims, missing_dims="ignore").data
        if set(value.dims) <= set(dims)
        else value.data
    )
