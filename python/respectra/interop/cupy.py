"""CuPy arrays: answered on their own device and the current stream, without a copy."""

from typing import Any


def predict(model: Any, rgb: Any, **options: Any) -> Any:
    with rgb.device:
        return model._predict_along(rgb, **options)
