"""`macsecctl capture`, running in the background."""

import signal
import subprocess

from .gateway import BUILD


class Capture:
    """Use it in a `with`, which begins once frames are being copied."""

    def __init__(self, gateway, side, *words, link="wan", to_pipe=False):
        self.path = gateway.folder / f"{side}.pcap"
        command = [BUILD / "macsecctl", "-s", gateway.socket, "capture", link, "--side", side]
        self.process = subprocess.Popen(
            [*command, "-w", "-" if to_pipe else self.path, *words],
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        )
        self.report = ""

    def __enter__(self):
        first = self.process.stderr.readline()
        assert first.startswith(b"capturing"), first
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()

    def finish(self, status=0):
        """Waits for its end. Returns the file, which also takes what came through the pipe."""
        piped, report = self.process.communicate(timeout=30)
        self.report = report.decode()
        assert self.process.returncode == status, self.report
        if piped:
            self.path.write_bytes(piped)
        return self.path

    def interrupt(self):
        self.process.send_signal(signal.SIGINT)
        return self.finish()
