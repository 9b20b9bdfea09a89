"""Prometheus metrics, alert rules and DPDK telemetry."""

import contextlib
import json
import re
import socket
import subprocess
import tempfile
import urllib.parse
from pathlib import Path

import pytest
from lab import ROOT, numbered, wait_until
from lab.mka import mka_link

ADDRESS = ("127.0.0.1", 9469)  # inside the test's own namespace
NAME = 'Zürich "a\\b" {x}'
LABEL = 'link="Zürich \\"a\\\\b\\" {x}"'


@pytest.fixture
def site(pair):
    pair.a.link["name"] = NAME
    pair.a.daemon["metrics"] = "{}:{}".format(*ADDRESS)
    return pair


def connect(site):
    with site.namespace.entered():
        return socket.create_connection(ADDRESS, timeout=20)


def read_to_end(client):
    data = b""
    with client, contextlib.suppress(ConnectionResetError):
        while chunk := client.recv(65536):
            data += chunk
    return data


def ask(site, request):
    client = connect(site)
    with contextlib.suppress(ConnectionError):
        client.sendall(request)
    return read_to_end(client)


def scrape(site):
    head, body = ask(site, b"GET /metrics HTTP/1.1\r\nHost: a\r\n\r\n").split(b"\r\n\r\n")
    assert head.startswith(b"HTTP/1.1 200") and b"text/plain; version=0.0.4" in head
    return body.decode()


def samples(text):
    """The values by series, once promtool has accepted them."""
    subprocess.run(["promtool", "check", "metrics"], input=text.encode(), check=True)
    lines = [line.rsplit(" ", 1) for line in text.splitlines() if not line.startswith("#")]
    assert len(dict(lines)) == len(lines)
    return {series: float(value) for series, value in lines}


def test_metrics_give_the_counters_of_show(site):
    site.start()
    site.carry(12)
    site.carry(5, backwards=True)
    site.from_a.send(numbered(0))
    counters = site.a.wait_for("InPktsNoTag")
    text = scrape(site)
    found = samples(text)
    for name, count in counters.items():
        unit = "frames" if "Pkts" in name else "bytes"
        assert found[f'macsecd_link_{unit}_total{{{LABEL},counter="{name}"}}'] == count
    assert found[f'macsecd_link_forwarded_frames_total{{{LABEL},direction="out"}}'] == 12
    assert found[f'macsecd_link_dropped_frames_total{{{LABEL},direction="in"}}'] == 1
    assert found[f'macsecd_link_diagnosis{{{LABEL},code="peer_in_clear"}}'] == 1
    assert found[f'macsecd_tx_sa_pns_left{{{LABEL},an="0"}}'] == 2**32 - 13
    assert found[f"macsecd_link_secure{{{LABEL}}}"] == 1

    exported = set(re.findall(r"^# TYPE (\w+)", text, re.MULTILINE))
    assert set(re.findall(r"macsecd_\w+", (ROOT / "config/alerts.yml").read_text())) <= exported
    manual = (ROOT / "docs/operations.md").read_text()
    assert [name for name in counters if f"`{name}`" not in manual] == []
    assert [name for name in exported if f"`{name.removeprefix('macsecd_')}`" not in manual] == []


def test_the_counters_of_encapsulation_are_in_the_metrics_and_the_manual(site):
    site.a.link["encapsulate"] = site.b.link["encapsulate"] = True
    site.start().carry(1)
    counters, found = site.a.status()["encapsulation"]["counters"], samples(scrape(site))
    manual = (ROOT / "docs/carriers.md").read_text()
    assert counters["out-ch-user-frames"] == 1
    for name, count in counters.items():
        assert found[f'macsecd_link_encapsulation_total{{{LABEL},counter="{name}"}}'] == count
        assert f"`{name}`" in manual


def test_key_agreement_is_in_the_metrics_and_in_show(site):
    key = {"ckn": "4d41", "cak": "c4" * 16}
    for gateway in site.a, site.b:
        gateway.link.update(tx=None, rx=None, mka={"key": [key]})
    site.a.start()
    assert samples(scrape(site))[f'macsecd_link_diagnosis{{{LABEL},code="no_agreement"}}'] == 1
    assert f"macsecd_mka_key_number{{{LABEL}}}" not in samples(scrape(site))
    site.b.start()
    wait_until(lambda: site.a.status()["secure"])
    found = samples(scrape(site))
    assert found[f'macsecd_mka_state{{{LABEL},state="secure"}}'] == 1
    assert found[f"macsecd_mka_live_peers{{{LABEL}}}"] == 1
    assert found[f"macsecd_mka_key_number{{{LABEL}}}"] == 1
    assert re.search(r"MKA: secure.*CKN 4d41: active.*: live", site.a.ctl("show").stdout, re.DOTALL)


def test_certificates_are_in_the_metrics_and_their_codes_in_the_manual(site, authority):
    authority.configure(site).a.link["name"] = NAME
    site.start()
    wait_until(lambda: site.a.status()["secure"])
    found, group = samples(scrape(site)), site.a.status()["mka"]["tls"]["group"]
    info = f'peer_name="b.example",role="authenticator",version="1.3",group="{group}"'
    assert found[f"macsecd_tls_info{{{LABEL},{info}}}"] == 1
    for which, end in ("own", authority.a.end), ("peer", min(authority.b.end, authority.end)):
        series = f'macsecd_tls_expiry_timestamp_seconds{{{LABEL},certificate="{which}"}}'
        assert found[series] == end.timestamp()
    assert found[f'macsecd_tls_events_total{{{LABEL},counter="handshakes_succeeded"}}'] == 1

    site.a.link["mka"]["tls"]["crl"] = authority.crl(authority.b)
    site.a.reload()
    found = samples(scrape(site))
    assert found[f'macsecd_tls_failure{{{LABEL},code="peer_certificate_revoked"}}'] == 1
    assert found[f'macsecd_mka_state{{{LABEL},state="authentication_failed"}}'] == 1
    names = re.findall(r'\[EAP_\w+\] = "(\w+)"', (ROOT / "src/status/tls.c").read_text())
    manual = (ROOT / "docs/certificates.md").read_text()
    assert len(names) > 20 and [name for name in names if f"`{name}`" not in manual] == []


def test_no_key_is_in_the_metrics(site):
    agreed = {"clear": {"iface": "a-lan", "vlan": 2}, "secure": {"iface": "a-wan", "vlan": 2}}
    site.a.links.append(mka_link() | agreed)
    site.start().carry()
    text = scrape(site).lower()
    assert "macsecd_mka_state" in text and "macsecd_tx_sa_active" in text
    keys = re.findall(r'^(?:key|cak) = "(.*)"', site.a.site.read_text(), re.MULTILINE)
    assert len(keys) == 3
    assert not any(key[at : at + 12] in text for key in keys for at in range(len(key) - 11))


def test_an_ipv6_address_serves_them_too(site):
    site.namespace.run("sysctl", "net.ipv6.conf.lo.disable_ipv6=0")
    site.a.daemon["metrics"] = "[::1]:9469"
    site.a.start()
    with site.namespace.entered(), socket.create_connection(("::1", 9469), timeout=20) as client:
        client.sendall(b"GET /metrics HTTP/1.1\r\nHost: a\r\n\r\n")
        assert b"macsecd_build_info" in read_to_end(client)


def test_the_alert_rules_fire_when_they_should():
    rules = Path(__file__).with_name("alerts_test.yml")
    subprocess.run(["promtool", "test", "rules", rules], check=True)


def test_bad_requests_are_refused(site):
    site.start()
    for request, answer in (
        (b"\x00\xff rubbish\r\n\r\n", b"400"),
        (b"GET /other HTTP/1.1\r\n\r\n", b"404"),
        (b"POST /metrics HTTP/1.1\r\nContent-Length: 0\r\n\r\n", b"501"),
        (b"GET /metrics HTTP/1.1\r\nContent-Length: 99999999\r\n\r\n", b"413"),
        (b"GET /metrics HTTP/1.1\r\nPadding: " + b"x" * 9000, b"400"),
    ):
        assert ask(site, request).split()[1] == answer
    assert b"200" not in ask(site, b"x" * (8 << 20))[:16]
    assert scrape(site)
    site.a.stop()


def test_stalling_clients_are_dropped_and_disturb_nobody(site):
    site.start()
    stalled = [connect(site) for _ in range(400)]
    stalled[-1].sendall(b"GET /met")
    assert scrape(site)
    assert len(list(Path(f"/proc/{site.a.process.pid}/fd").iterdir())) < 200
    site.carry(10)
    assert {read_to_end(client) for client in stalled} == {b""}

    with connect(site) as trickler, pytest.raises(ConnectionError):
        wait_until(lambda: trickler.sendall(b"x"))
    connect(site).sendall(b"GET /met")
    site.a.stop()


def test_a_metrics_port_that_is_taken_stops_the_start(site):
    site.b.daemon["metrics"] = site.a.daemon["metrics"]
    site.a.start()
    assert site.b.launch().wait() == 1
    assert "cannot serve metrics on 127.0.0.1 port 9469: Address already in use" in site.b.log


def test_telemetry_gives_the_counters_of_show(site, cleanup):
    folder = cleanup.enter_context(tempfile.TemporaryDirectory())  # short, for a socket's path
    site.a.env["RUNTIME_DIRECTORY"] = folder
    site.start()
    client = cleanup.enter_context(socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET))
    client.settimeout(20)
    client.connect(f"{folder}/dpdk/rte/dpdk_telemetry.v2")
    client.recv(16384)

    def query(command):
        client.send(command.encode())
        return json.loads(client.recv(16384))[command.split(",")[0]]

    site.carry(9)
    counters = site.a.wait_for("OutPktsEncrypted", 9)
    [listed] = query("/macsecd/links")
    assert urllib.parse.unquote(listed) == NAME
    assert query(f"/macsecd/link,{listed}") == counters
    assert query(f"/macsecd/link,{NAME}") == query("/macsecd/link,0") == counters
    assert query("/macsecd/ports") == ["iface a-lan", "iface a-wan"]
    assert query("/macsecd/port,iface a-wan")["tx_frames"] == 9
    assert query("/macsecd/link,other") is query("/macsecd/link") is None
    site.a.stop()
