"""One module per method or wrapper."""
