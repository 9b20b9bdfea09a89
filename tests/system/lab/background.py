"""Work that goes on beside a test."""

import threading


class Background:
    """Runs a subclass's _run() during a `with`. That must return soon after _ending is set."""

    def __init__(self):
        self._ending = threading.Event()
        self._thread = threading.Thread(target=self._run)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._ending.set()
        self._thread.join()
