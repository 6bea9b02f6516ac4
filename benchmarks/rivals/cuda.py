"""The card's limits, and the same methods in CuPy. Each takes `xp`, the array module to use."""

import numpy as np

_CHAINS, _STEPS, _THREADS = 16, 4096, 256
_MULTIPLY_ADDS = f"""
extern "C" __global__ void multiply_adds(float* out, float factor) {{
  float sums[{_CHAINS}], total = 0;
  for (int c = 0; c < {_CHAINS}; ++c) sums[c] = threadIdx.x + c;
#pragma unroll 16
  for (int step = 0; step < {_STEPS}; ++step) {{
    for (int c = 0; c < {_CHAINS}; ++c) sums[c] = fmaf(sums[c], factor, 1.0f);
  }}
  for (int c = 0; c < {_CHAINS}; ++c) total += sums[c];
  if (total == 0) *out = total;
}}
"""


def multiply_adds(cupy, count):
    """A function that queues this many float32 multiply-adds from registers."""
    kernel, out = cupy.RawKernel(_MULTIPLY_ADDS, "multiply_adds"), cupy.empty(1, np.float32)
    blocks = count // (_CHAINS * _STEPS * _THREADS)
    return lambda: kernel((blocks,), (_THREADS,), (out, np.float32(0.5)))


def polynomial(xp, stage, pixels, out, tile):
    """A function that runs a complete polynomial of (n, 3) pixels, with three products a degree."""
    basis, table = (xp.asarray(a, np.float32) for a in (stage.features.basis.T, stage.table))
    room = xp.empty(stage.rows * tile, np.float32)

    def run():
        for start in range(0, len(pixels), tile):
            part = pixels[start : start + tile]
            features = room[: stage.rows * len(part)].reshape(stage.rows, -1)
            xp.dot(basis, part.T, out=features[:3])
            end = 3
            for degree in range(2, stage.features.order + 1):
                lower = features[:end]
                for channel, count in enumerate((degree * (degree + 1) // 2, degree, 1)):
                    xp.multiply(features[channel], lower[-count:], out=features[end : end + count])
                    end += count
            xp.dot(features.T, table, out=out[start : start + tile])

    return run


def flat_search(xp, keys, units, tile):
    """A function that only finds each key's label, by a tiled matrix product and argmax."""
    return lambda: [
        xp.argmax(keys[start : start + tile] @ units.T, 1) for start in range(0, len(keys), tile)
    ]
