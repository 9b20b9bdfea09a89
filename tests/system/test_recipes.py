"""The recipes of docs/operations.md, run from its own text. test_linux_bonding.py has the LAG."""

import os
import re
import subprocess

import pytest
import testbed
from lab import BUILD, ROOT, read_pcap

MANUAL = (ROOT / "docs/operations.md").read_text()


def blocks(heading, language="sh"):
    section = re.split(r"\n#+ ", MANUAL.split(f"# {heading}\n")[1])[0]
    return re.findall(rf"```{language}\n(.*?) *```", section, re.S)


@pytest.fixture
def bed():
    if os.geteuid() != 0:
        pytest.skip("network namespaces need root")
    with testbed.open_testbed() as opened:
        yield opened


def shell(bed, script):
    """Runs it in the testbed's folder, with macsecctl talking to gateway A."""
    own = f'macsecctl() {{ {BUILD}/macsecctl -s {bed.a.control} "$@"; }}; PATH={BUILD}:$PATH'
    command = ["bash", "-eo", "pipefail", "-c", f"{own}\n{script}"]
    result = subprocess.run(command, cwd=bed.folder, capture_output=True, text=True, timeout=60)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def start(bed, folder="sites"):
    for gateway in bed.a, bed.b:
        gateway.start(bed.folder / folder, {}, {})
    testbed.wait_until(lambda: bed.a.is_secure() and bed.b.is_secure(), "a secure link")
    bed.ping(1)


def test_a_carrier_at_mtu_1500_and_finding_a_fault(bed):
    bed.narrow_carrier(routed=False)
    shell(bed, *blocks("A carrier at MTU 1500"))
    start(bed)
    bed.host_a.start("ping", "-i", "0.01", testbed.ADDRESS_B, log=bed.folder / "ping.log")
    probing, counting, capturing = (shell(bed, block) for block in blocks("Find a fault"))
    assert "5 sent, 5 received" in probing and "bears an MTU of 1500" in probing
    assert "counters cleared" in counting
    assert capturing.count("Echo (ping)") == 4
    assert len(read_pcap(bed.folder / "wan.pcap")) == 100


def test_a_routed_branch_that_grows_into_a_hub(bed):
    bed.narrow_carrier(routed=True)
    shell(bed, *blocks("A routed branch"))
    start(bed)

    keygen, reload = blocks("A hub")
    (hub,) = blocks("A hub", "toml")
    shell(bed, f"cd sites; {keygen}")
    branch = re.sub("secure = .*", re.findall("`(secure = .*?)`", MANUAL)[0], hub)
    for name, text in ("a", hub), ("b", branch):
        with open(bed.folder / f"sites/site-{name}.toml", "a") as site:
            site.write(text)
    testbed.run(BUILD / "macsecctl", "-s", bed.b.control, "reload")
    assert "branch-7" in shell(bed, reload)
    testbed.wait_until(lambda: bed.a.show()["links"][1]["secure"], "the second branch")


def test_a_redundant_pair(bed):
    shell(bed, blocks("A redundant pair")[0])
    start(bed, "pair-2")
    assert bed.b.link()["probes"]["interval_ms"] == 10
    bed.a.stop()
    assert "NO-CARRIER" in bed.host_a.run("ip", "link", "show", "eth0")


def test_certificates_and_a_check_before_the_file_is_in_place(bed):
    shell(bed, *blocks("Certificates"))
    (check,) = blocks("Check a file before it is in place")
    check = check.replace("/tmp/", "").replace("/etc/macsecd/", "sites/")
    assert "new.toml is valid" in shell(bed, f"cp sites/site-a.toml new.toml; {check}")
    assert "No such file" in shell(bed, "! macsecd --check -c new.toml 2>&1")
    assert "only for --check" in shell(bed, "! macsecd -c new.toml --as sites/x.toml 2>&1")
    start(bed)
    assert bed.a.link()["mka"]["tls"]["authenticated"]
