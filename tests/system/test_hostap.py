"""EAP-TLS with Debian's hostapd and wpa_supplicant, in whichever role they leave to us."""

import pytest
from lab import wait_until
from lab.certificates import BEST_GROUP, failure_of, tls_of
from lab.hostap import HIGHER, LOWER


@pytest.mark.parametrize(
    ("version", "address", "cak_bytes"),
    [("1.2", LOWER, 32), ("1.3", HIGHER, 16)],
    ids=["1.2", "1.3"],
)
@pytest.mark.parametrize("program", ["hostapd", "wpa_supplicant"])
def test_hostap_derives_our_msk(hostap, pair, program, version, address, cak_bytes):
    hostap.start(program, version, address, min_version="1.2", cak_bytes=cak_bytes)
    hostap.check_that_our_mkpdu_comes_from_its_msk(cak_bytes)
    tls = tls_of(pair.a)
    role = "supplicant" if program == "hostapd" else "authenticator"
    group = BEST_GROUP if version == "1.3" else "X25519"
    assert (tls["role"], tls["version"], tls["group"]) == (role, version, group)


@pytest.mark.parametrize("program", ["hostapd", "wpa_supplicant"])
def test_fragments_cross_both_ways(hostap, authority, program):
    middle = authority.issue("intermediate", is_ca=True, rsa_bits=3072)
    authority.a = middle.issue("a.example", rsa_bits=3072)
    authority.b = middle.issue("b.example", rsa_bits=3072)
    hostap.start(program, "1.3", LOWER)
    hostap.check_that_our_mkpdu_comes_from_its_msk(16)


@pytest.mark.parametrize("program", ["hostapd", "wpa_supplicant"])
def test_tls_1_2_is_refused_by_default(hostap, pair, program):
    hostap.start(program, "1.2")
    wait_until(lambda: failure_of(pair.a) == "version_mismatch")
    assert 'min_version = "1.2"' in tls_of(pair.a)["failure"]["text"]
    hostap.check_that_nothing_passes()


def test_a_peer_that_knows_only_passwords_is_named(hostap, pair):
    hostap.start("wpa_supplicant", "1.3", settings='eap=MD5\npassword="secret"')
    wait_until(lambda: failure_of(pair.a) == "peer_declines_eap_tls")
    hostap.check_that_nothing_passes()
