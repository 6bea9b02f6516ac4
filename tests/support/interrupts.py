"""Pressing Ctrl-C during a call."""

import signal
import threading
from contextlib import contextmanager

import pytest


@contextmanager
def stopped_by_ctrl_c():
    """The block must be running in 0.3 seconds, and then end in `KeyboardInterrupt`."""
    # A shell starts background jobs with the signal ignored, and Python leaves it so.
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    timer = threading.Timer(0.3, signal.raise_signal, [signal.SIGINT])
    try:
        with pytest.raises(KeyboardInterrupt):  # noqa: PT012
            timer.start()
            yield
    finally:
        timer.cancel()
        signal.signal(signal.SIGINT, previous)
