"""Programs: what every method fits, and the back ends that run them."""
