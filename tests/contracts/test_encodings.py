import numpy as np
import pytest

from tests.support.assertions import assert_precise


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_integers_are_scaled_by_their_maximum(case, model, image, dtype):
    top = np.iinfo(dtype).max
    stored = (np.clip(image, 0, 1) * top).astype(dtype)
    scaled = stored / top
    decoded = np.where(scaled <= 0.04045, scaled / 12.92, ((scaled + 0.055) / 1.055) ** 2.4)
    for encoding, light in [("linear", scaled), ("srgb", decoded)]:
        expected = model.predict(light.astype(np.float32))
        assert_precise(model.predict(stored, encoding=encoding), expected, ties=case.ties)


def test_integers_need_an_encoding_unless_the_model_is_srgb(model):
    pixels = np.full((4, 4, 3), 128, np.uint8)
    if model.srgb:
        np.testing.assert_array_equal(model.predict(pixels), model.predict(pixels, encoding="srgb"))
    else:
        with pytest.raises(ValueError, match="encoding='srgb' or encoding='linear'"):
            model.predict(pixels)


@pytest.mark.parametrize("dtype", [np.int16, np.int64, np.uint32, bool, complex])
def test_other_types_are_refused(model, dtype):
    with pytest.raises(TypeError, match=np.dtype(dtype).name):
        model.predict(np.ones((4, 4, 3), dtype), encoding="linear")
