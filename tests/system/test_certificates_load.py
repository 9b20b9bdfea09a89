"""Certificates under strain: reauthentication, floods of forged EAPOL, and many links at once."""

import contextlib
import os
import random
import ssl
import struct
import time

from lab import wait_until
from lab.certificates import handshakes_of, tls_of
from lab.mka import EAPOL, PAE_GROUP, Traffic, mka_of
from lab.trunk import assert_carries, await_secure, set_links, tag, undisturbed

A, B = bytes.fromhex("02000000000a"), bytes.fromhex("02000000000b")


def test_reauthentication_loses_nothing(pair, authority):
    """MACSECD_REAUTHENTICATIONS=100 gives the long form."""
    count = int(os.environ.get("MACSECD_REAUTHENTICATIONS", 10))
    settings = {"tls": {"reauthenticate_after": 1}, "mka": {"delay_protect": True}}
    authority.start(pair, **settings)
    with Traffic(pair.host_a, pair.host_b):
        wait_until(lambda: mka_of(pair.b)["counters"]["saks_accepted"] > count, 20 + 2 * count)
    for gateway in pair.a, pair.b:
        assert handshakes_of(gateway) > count and len(mka_of(gateway)["keys"]) <= 2
        assert "warning" not in gateway.log.split("is up", 1)[1]


def client_hello():
    context, output = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT), ssl.MemoryBIO()
    context.set_ecdh_curve("prime256v1")  # A post-quantum hello would not fit one frame.
    client = context.wrap_bio(ssl.MemoryBIO(), output, False, "a")
    with contextlib.suppress(ssl.SSLWantReadError):
        client.do_handshake()
    return output.read()


def forgeries(source, vlan):
    """Start, Logoff, Success and Failure, and handshakes in both roles under every identifier."""

    def eapol(kind, body=b""):
        header = PAE_GROUP + source + tag(vlan) + EAPOL + struct.pack("!BBH", 3, kind, len(body))
        return (header + body).ljust(64, b"\0")

    def eap(code, identifier, data=b""):
        return eapol(0, struct.pack("!BBH", code, identifier % 256, 4 + len(data)) + data)

    hello, frames = client_hello(), []
    for n in range(256):
        frames += [eap(2, n, b"\x01forger"), eap(2, n + 1, b"\x0d\x00" + hello)]
        frames += [eapol(1), eapol(2), eap(1, n, b"\x0d\x20"), eap(3, n), eap(4, n)][n % 5 :: 2]
    return frames


def set_trunk(pair, authority, vlans, **settings):
    authority.configure(pair)
    tables = [
        {"name": f"v{vlan}", "clear": {"vlan": vlan}, "secure": {"vlan": vlan}} for vlan in vlans
    ]
    set_links(pair, *tables)
    for end, gateway in ("a", pair.a), ("b", pair.b):
        gateway.links = [authority.link(end, **settings) | table for table in gateway.links]


def test_a_flood_of_forged_eapol_drops_no_link_grows_no_memory_and_delays_no_other(pair, authority):
    set_trunk(pair, authority, [1, 2, 3])
    late = [gateway.links.pop() for gateway in (pair.a, pair.b)]
    for gateway in pair.a, pair.b:
        gateway.links[1]["mka"]["delay_protect"] = True  # It would feel a stall of one second.
    pair.start()
    await_secure(pair, "v1")
    strangers = [b"\x02" + random.Random(n).randbytes(5) for n in range(2)]
    to_a = [frame for source in (B, *strangers) for frame in forgeries(source, 1)]
    to_b = [frame for source in (A, *strangers) for frame in forgeries(source, 1)]

    def pour(seconds):
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            for start in range(0, len(to_a), 200):
                pair.from_a.send(*to_a[start : start + 200])
                pair.from_b.send(*to_b[start : start + 200])
                time.sleep(0.01)

    pour(2)
    resident = pair.a.resident_kib()
    with undisturbed(pair, "v2", 2):
        pour(7)
    assert pair.a.resident_kib() - resident < 512
    for gateway, table in zip((pair.a, pair.b), late, strict=True):
        gateway.links.append(table)
        gateway.reload()
    pour(1)
    assert pair.a.status(2)["secure"] and pair.b.status(2)["secure"]
    assert_carries(pair, 1)
    for gateway in pair.a, pair.b:
        assert "v1 is down" not in gateway.log.split("v1 is up", 1)[1]
        counters = tls_of(gateway)["counters"]
        assert counters["frames_ignored"] > 10000 > 10 * counters["frames_sent"]


def test_hundreds_of_links_that_start_at_once_do_not_disturb_a_working_one(pair, authority):
    authority.a = authority.issue("a.example", rsa_bits=3072)
    set_trunk(pair, authority, range(1, 301))
    everything = pair.a.links, pair.b.links
    for gateway in pair.a, pair.b:
        gateway.links = gateway.links[:1]
        gateway.link["mka"]["delay_protect"] = True
    pair.start()
    with undisturbed(pair, "v1", 1):
        pair.a.links, pair.b.links = everything
        pair.a.reload(), pair.b.reload()
        for gateway in pair.a, pair.b:
            wait_until(lambda g=gateway: all(link["secure"] for link in g.show()["links"]), 90)
    assert_carries(pair, 300)
