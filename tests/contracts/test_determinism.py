import numpy as np


def test_same_bits_for_any_thread_count(model, image):
    large = np.tile(image, (7, 6, 1))
    expected = model.predict(large, threads=1)
    for threads in (2, 5):
        np.testing.assert_array_equal(model.predict(large, threads=threads), expected)


def test_same_bits_for_any_batch(pixel_model, image, instruction_set):
    flat = image.reshape(-1, 3)
    expected = pixel_model.predict(flat)
    batches = np.split(flat, [1, 3, 10, 27, 76, 300])
    np.testing.assert_array_equal(np.vstack([pixel_model.predict(b) for b in batches]), expected)
    order = np.random.default_rng(0).permutation(len(flat))
    np.testing.assert_array_equal(pixel_model.predict(flat[order]), expected[order])


def test_strips_make_the_whole_image(model, image):
    strips = list(model.predict_strips(image, rows=4))
    assert len(strips) == 6
    np.testing.assert_allclose(np.concatenate(strips), model.predict(image), 1e-5 * model.halo)


def test_the_same_seed_fits_the_same_model(case, model, image):
    np.testing.assert_array_equal(case.fit().predict(image), model.predict(image))
