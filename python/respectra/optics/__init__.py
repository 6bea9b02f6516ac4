"""Cameras, lights, encodings and metamers."""
