"""Two daemons authenticate each other by certificate, and refuse whom they must."""

import json
import subprocess
import time

import pytest
from cryptography.x509.oid import ExtendedKeyUsageOID
from lab import numbered, wait_until, write_pcap
from lab.certificates import (
    BEST_GROUP,
    DAY,
    Authority,
    Identity,
    failure_of,
    handshakes_of,
    tls_of,
    tls_settings,
)
from lab.gateway import diagnoses_of
from lab.mka import Traffic, await_state, cak, configure_mka, is_mkpdu, mka_of
from lab.routed import Routed


def assert_passes_nothing(pair):
    pair.host_a.drain(), pair.host_b.drain()
    for host, gateway in (pair.host_a, pair.a), (pair.host_b, pair.b):
        dropped = gateway.counters()["OutPktsNoSA"]
        host.send(numbered(0))
        gateway.wait_for("OutPktsNoSA", dropped + 1)
    assert pair.host_a.drain() == pair.host_b.drain() == []
    assert all(map(is_mkpdu, pair.from_a.drain() + pair.from_b.drain()))


def test_two_equal_gateways_choose_roles_and_show_whom_they_met(pair, authority, tmp_path):
    authority.start(pair)
    frames = pair.from_a.drain() + pair.from_b.drain()
    pair.carry(100, 1514)
    pair.carry(100, backwards=True)
    a, b = tls_of(pair.a), tls_of(pair.b)
    assert (a["role"], b["role"]) == ("authenticator", "supplicant")
    assert mka_of(pair.a)["is_key_server"] and not mka_of(pair.b)["is_key_server"]
    assert (a["name"], a["peer_name"], a["version"]) == ("a.example", "b.example", "1.3")
    assert a["group"] == b["group"] == BEST_GROUP
    assert a["expires"]["peer"] == min(authority.b.end, authority.end).timestamp()
    assert a["expires"]["own"] == authority.a.end.timestamp()
    assert a["failure"] is None and diagnoses_of(pair.a) == {}
    assert a["counters"]["handshakes_succeeded"] == 1 and "failed" not in pair.a.log
    shown = pair.a.ctl("show").stdout
    assert f"our certificate: a.example, expires {authority.a.end:%FT%TZ}" in shown
    assert "peer's certificate: b.example, expires" in shown and "key exchange X25519" in shown

    write_pcap(tmp_path / "eap.pcap", frames)
    command = ["tshark", "-n", "-r", tmp_path / "eap.pcap", "-V"]
    text = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert "Malformed" not in text and "Code: Success" in text and "Client Hello" in text
    assert "pre_shared_key" not in text and "session_ticket" not in text


def test_two_gateways_are_secure_within_a_second_of_both_starting(pair, authority):
    def seconds_to_secure():
        pair.close()
        authority.configure(pair).start()
        started = time.monotonic()
        await_state("secure", pair.a, pair.b)
        return time.monotonic() - started

    assert any(seconds_to_secure() < 1 for _ in range(3))  # the machine may stall us once


def test_long_rsa_chains_keep_to_the_carriers_address_ethertype_and_mtu(pair, authority):
    middle = authority.issue("intermediate", is_ca=True, rsa_bits=3072)
    authority.a = middle.issue("a.example", rsa_bits=2048)
    authority.b = middle.issue("b.example", rsa_bits=2048)
    eapol = {"eapol_address": "ff:ff:ff:ff:ff:ff", "eapol_ethertype": 0x876F}
    tls = {"crl": middle.crl()}
    authority.start(pair, mka=eapol, tls=tls, encapsulate=True, carrier_mtu=576)
    frames = pair.from_a.drain() + pair.from_b.drain()
    assert {frame[:6] + frame[12:14] for frame in frames} == {b"\xff" * 6 + b"\x87\x6f"}
    assert max(map(len, frames)) == 14 + 576
    pair.carry(10, 1514)


def test_a_memif_port_serves_too(pair, authority, tmp_path_factory):
    path = tmp_path_factory.mktemp("m") / "s"  # Short enough for a socket.
    authority.configure(pair)
    pair.a.link["secure"] = {"memif": path, "role": "server"}
    pair.b.link["secure"] = {"memif": path, "role": "client"}
    pair.start()
    await_state("secure", pair.a, pair.b)
    pair.carry(10)


@pytest.mark.parametrize("hub_role", ["auto", "authenticator", "supplicant"])
def test_a_branch_calls_a_hub_over_udp_and_returns_from_a_crash(
    tmp_path, new_namespace, cleanup, authority, hub_role
):
    net = Routed(tmp_path, new_namespace, cleanup)
    net.configure(authority.link("a", tls={"role": hub_role}), authority.link("b"))
    net.translate("20000-20999")
    net.start().carry(60, 1400)
    net.branch.kill()
    net.translate("30000-30999")
    net.branch.start()
    wait_until(lambda: handshakes_of(net.hub) >= 2 and net.branch.status()["secure"])
    wait_until(lambda: len(mka_of(net.hub)["keys"]) == 1)
    net.carry(60)


def other_ca(authority, name):
    return Identity(authority.folder, "another CA").issue(name)


SPOILT = {
    "wrong CA": (other_ca, "wrong_ca", "is not from our CA", "does not trust our CA"),
    "wrong name": (
        lambda ca, _: ca.issue("c.example"),
        "wrong_name",
        'has the name "c.example"',
        "expects another name",
    ),
    "wildcard": (lambda ca, _: ca.issue("*.example"), "wrong_name", '"*.example"', "another name"),
    "expired": (
        lambda ca, name: ca.issue(name, end=-60),
        "peer_certificate_expired",
        "expired at",
        "our own certificate expired",
    ),
    "not yet valid": (
        lambda ca, name: ca.issue(name, start=DAY),
        "peer_certificate_not_yet_valid",
        "set the clock",
        "our own certificate is not yet valid",
    ),
    "revoked": (Identity.issue, "peer_certificate_revoked", "is revoked", "its CRL revokes it"),
    "wrong usage": (
        lambda ca, name: ca.issue(name, usages=[ExtendedKeyUsageOID.CODE_SIGNING]),
        "wrong_usage",
        "not meant for its role",
        "not meant for our role",
    ),
}


@pytest.mark.parametrize("holder", ["a", "b"], ids=["authenticator's", "supplicant's"])
@pytest.mark.parametrize("flaw", SPOILT)
def test_a_bad_certificate_passes_nothing_and_both_ends_say_why(pair, authority, flaw, holder):
    make, code, words, holders_words = SPOILT[flaw]
    authority.configure(pair)
    bad, judge = (pair.a, pair.b) if holder == "a" else (pair.b, pair.a)
    identity = make(authority, f"{holder}.example")
    tls_settings(bad).update(identity.settings)
    tls_settings(judge)["crl"] = authority.crl(*[identity] * (flaw == "revoked"))
    pair.start()
    await_state("authentication_failed", pair.a, pair.b)
    assert failure_of(judge) == code
    for gateway, text in (judge, words), (bad, holders_words):
        assert text in diagnoses_of(gateway)["no_agreement"] and text in gateway.ctl("show").stdout
        wait_until(lambda g=gateway, t=text: t in g.log)
    assert_passes_nothing(pair)


@pytest.mark.parametrize("flaw", ["stale", "of another CA"])
def test_a_crl_that_cannot_vouch_for_the_peer_admits_nobody(pair, authority, flaw):
    another = Identity(authority.folder, "another CA")
    authority.configure(pair)
    tls_settings(pair.a)["crl"] = authority.crl(end=-60) if flaw == "stale" else another.crl()
    pair.start()
    wait_until(lambda: failure_of(pair.a) == "crl_unusable")
    assert_passes_nothing(pair)


def test_a_peer_that_is_absent_or_has_no_certificates_is_waited_for(pair, authority):
    configure_mka(pair)
    pair.a.link["mka"] = authority.link("a")["mka"]
    pair.start()
    wait_until(lambda: "no peer has finished EAP-TLS" in pair.a.log)
    assert mka_of(pair.a)["state"] == "authenticating"
    assert_passes_nothing(pair)


def test_a_name_stays_text(pair, authority):
    name = 'Zürich "b" \\ \x1b[31m\n{x}'
    authority.configure(pair)
    tls_settings(pair.b).update(authority.issue(name).settings)
    pair.start()
    wait_until(lambda: failure_of(pair.a) == "wrong_name")
    assert 'Zürich "b" \\\\ \\1B[31m\\0A{x}' in tls_of(pair.a)["failure"]["text"]
    assert "\x1b" not in pair.a.log + pair.a.ctl("show").stdout + pair.b.ctl("show").stdout

    tls_settings(pair.b).update(authority.issue("Zürich Süd 1").settings)
    tls_settings(pair.a)["peer_name"] = "Zürich Süd 1"
    pair.a.reload(), pair.b.reload()
    await_state("secure", pair.a, pair.b)
    assert "peer's certificate: Zürich Süd 1" in pair.a.ctl("show").stdout


@pytest.mark.parametrize("what", ["the peer", "its issuer"])
def test_a_revocation_is_in_force_when_the_reload_returns(pair, authority, what):
    middle = authority.issue("intermediate", is_ca=True)
    authority.b = middle.issue("b.example")
    authority.start(pair)
    tls_settings(pair.a)["crl"] = middle.crl(middle.issue("c.example"))
    with Traffic(pair.host_a, pair.host_b):
        pair.a.reload()
    assert "added the crl" in pair.a.log
    assert handshakes_of(pair.a) == 1

    lists = [middle.crl(authority.b)]
    if what == "its issuer":
        lists = [middle.crl(), authority.crl(middle)]
    tls_settings(pair.a)["crl"] = middle.write(".crl", b"".join(p.read_bytes() for p in lists))
    pair.a.reload()
    status = pair.a.status()
    assert status["tx"] == status["rx"] == status["mka"]["keys"] == [] and not status["secure"]
    assert failure_of(pair.a) == "peer_certificate_revoked"
    await_state("authentication_failed", pair.b, seconds=5)  # Sooner than a life time.
    pair.host_b.send(numbered(0))
    pair.a.wait_for("InPktsNoSAError")
    assert pair.host_a.drain() == []

    tls_settings(pair.b).update(authority.issue("b.example").settings)
    tls_settings(pair.a)["crl"] = authority.crl(middle)
    pair.a.reload(), pair.b.reload()
    await_state("secure", pair.a, pair.b)


def test_expiry_is_announced_and_ends_the_link(pair, authority):
    authority.start(pair)
    short = authority.issue("b.example", end=5)
    tls_settings(pair.b).update(short.settings)
    pair.b.reload()
    assert "our certificate expires at" in diagnoses_of(pair.b)["certificate_expiring"]
    wait_until(lambda: tls_of(pair.a)["expires"]["peer"] == short.end.timestamp())
    await_state("authentication_failed", pair.a, pair.b)
    assert time.time() >= short.end.timestamp()
    assert failure_of(pair.a) == "peer_certificate_expired"
    assert failure_of(pair.b) == "own_certificate_expired"
    pair.from_a.drain(), pair.from_b.drain()
    assert_passes_nothing(pair)


def test_certificates_and_their_ca_are_renewed_in_place_without_loss(pair, authority):
    authority.start(pair)
    successor = Authority(authority.folder, "next CA")
    both = authority.write(".pem", authority.path.read_bytes() + successor.path.read_bytes())

    def change(gateway, **settings):
        before = {each: mka_of(each)["ckn"] for each in (pair.a, pair.b)}
        for name, path in settings.items():
            tls_settings(gateway)[name] = gateway.folder / name
            (gateway.folder / name).touch(0o600)
            (gateway.folder / name).write_bytes(path.read_bytes())
        gateway.write()
        assert "to one that expires at" in gateway.ctl("reload", "--dry-run").stdout
        gateway.reload()
        for each, ckn in before.items():
            wait_until(lambda g=each, c=ckn: c not in [key["ckn"] for key in mka_of(g)["keys"]])

    with Traffic(pair.host_a, pair.host_b):
        change(pair.a, ca=both), change(pair.b, ca=both)
        change(pair.a, **successor.a.settings), change(pair.b, **successor.b.settings)
        change(pair.a, ca=successor.path), change(pair.b, ca=successor.path)
    assert "is down" not in pair.a.log.split("is up", 1)[1] + pair.b.log.split("is up", 1)[1]


def test_a_link_moves_from_a_cak_to_certificates_by_way_of_the_fallback(pair, authority):
    configure_mka(pair).start()
    await_state("secure", pair.a, pair.b)
    with Traffic(pair.host_a, pair.host_b):
        for end, gateway in ("a", pair.a), ("b", pair.b):
            gateway.link["mka"] |= authority.link(end, {"key": [cak(fallback=True)]})["mka"]
            gateway.reload()
            assert end == "b" or "fallback key" in diagnoses_of(gateway)["authentication_failed"]
        for gateway in pair.a, pair.b:
            wait_until(
                lambda g=gateway: (
                    mka_of(g)["counters"]["saks_generated"] + mka_of(g)["counters"]["saks_accepted"]
                    == 2
                )
            )
            assert mka_of(gateway)["ckn"] != cak()["ckn"]
            assert diagnoses_of(gateway) == {}
        for gateway in pair.a, pair.b:
            del gateway.link["mka"]["key"]
            gateway.reload()
    assert cak()["ckn"] not in json.dumps(mka_of(pair.a))
