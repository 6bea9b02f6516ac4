import numpy as np

from tests.support.assertions import assert_precise


def test_agrees_with_the_reference(case, model, image, instruction_set):
    noise = np.random.default_rng(0).uniform(0, 1, image.shape).astype(np.float32)
    for pixels in (image, image / 1000, image * 8, noise):
        assert_precise(model.predict(pixels), model.reference(pixels), ties=case.ties)
