"""Switches for the faults of fault_shim.c."""

import contextlib
import os

from .gateway import wait_until


def preload(gateway, shim):
    """Call it before the gateway starts. The flag files go in its folder."""
    gateway.env |= {
        "LD_PRELOAD": str(shim),
        "FAULT_FOLDER": str(gateway.folder),
        "ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0",
    }


@contextlib.contextmanager
def stalled(gateway, what, provoke=lambda: None):
    """Holds "fsync", "driver" or "supervisor" from the moment that it is next reached."""
    flag, caught = gateway.folder / f"{what}-stalls", gateway.folder / "stalled"
    caught.unlink(missing_ok=True)
    flag.touch()
    try:
        provoke()
        wait_until(caught.exists, what=f"a stall of the {what}")
        yield
    finally:
        flag.unlink()
