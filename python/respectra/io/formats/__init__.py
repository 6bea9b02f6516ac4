"""One module per cube format, each with a reader and a streaming writer."""
