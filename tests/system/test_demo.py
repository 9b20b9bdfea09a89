"""tools/demo works, says when it does not, and leaves nothing behind."""

import os
import re
import signal
import subprocess
from pathlib import Path

import pytest
from lab import BUILD, ROOT, wait_until


@pytest.fixture
def start_demo(tmp_path, cleanup):
    if os.geteuid() != 0:
        pytest.skip("network namespaces need root")

    def start(*arguments):
        demo = subprocess.Popen(
            [ROOT / "tools" / "demo", *arguments],
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
            env=os.environ | {"MACSECD_BUILD": str(BUILD), "TMPDIR": str(tmp_path)},
        )
        cleanup.enter_context(demo)
        cleanup.callback(demo.kill)
        return demo

    return start


def children_of(pid):
    found = subprocess.run(["ps", "-o", "pid=,comm=", "--ppid", str(pid)], capture_output=True)
    return dict(line.split(None, 1) for line in found.stdout.decode().splitlines())


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def test_the_demo_carries_traffic(start_demo, tmp_path):
    demo = start_demo("--seconds", "1", "--kernel", "ipsec-mb")
    output, _ = demo.communicate(timeout=120)
    assert demo.returncode == 0, output
    assert "gcm-aes-xpn-256 on the ipsec-mb kernel" in output
    lan, wire = output.split("on the wire")
    assert "he two LANs" in lan and "he two LANs" not in wire and "88 e5" in wire
    assert re.search(r"\d Gbit/s", wire) and wire.count("InPktsOK") == 2
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "options", ["--encapsulate --mka", "--udp --rate 100M", "--udp --certificates"]
)
def test_the_demo_crosses_a_narrow_carrier(start_demo, options):
    demo = start_demo("--seconds", "1", *options.split())
    output, _ = demo.communicate(timeout=120)
    assert demo.returncode == 0, output
    assert "inside MPPDUs" in output and ("in VXLAN" in output) == ("--udp" in options)
    assert ("checked the certificate of site-b" in output) == ("--certificates" in options)


def test_a_failure_is_reported(start_demo, tmp_path):
    demo = start_demo("--kernel", "absent")
    output, _ = demo.communicate(timeout=120)
    assert demo.returncode == 1
    assert 'no kernel "absent"' in output
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL], ids=["Ctrl-C", "SIGKILL"])
def test_an_interrupted_demo_leaves_nothing_running(start_demo, tmp_path, number):
    demo = start_demo("--seconds", "600")
    wait_until(lambda: list(children_of(demo.pid).values()).count("iperf3") == 2, 60)
    children = children_of(demo.pid)
    assert list(children.values()).count("macsecd") == 2
    os.killpg(demo.pid, number)
    output, _ = demo.communicate(timeout=60)
    wait_until(lambda: not any(map(is_running, children)))
    if number == signal.SIGINT:
        assert demo.returncode == 130 and "Traceback" not in output
        assert not list(tmp_path.iterdir())
