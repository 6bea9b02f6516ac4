"""Fast spectral reconstruction from RGB images."""
