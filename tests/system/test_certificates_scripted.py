"""A supplicant scripted over Python's TLS, for what no honest program does."""

import contextlib
import ssl
import struct

import pytest
from lab import numbered, wait_until
from lab.certificates import failure_of, tls_of
from lab.mka import EAPOL, PAE_GROUP, is_mkpdu

REQUEST, SUCCESS, FAILURE = 1, 3, 4


def authenticate(pair, context):
    """Plays a supplicant to gateway A. Returns the code that ends it, and the TLS connection."""
    incoming, outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
    client = context.wrap_bio(incoming, outgoing, server_hostname="a.example")
    answers = {}

    def send(kind, body=b""):
        header = PAE_GROUP + b"\x02" * 6 + EAPOL + struct.pack("!BBH", 3, kind, len(body))
        pair.from_a.send((header + body).ljust(60, b"\0"))

    def answer(data):
        if data[0] == 1:
            return b"\x01b.example"
        incoming.write(data[6 if data[1] & 0x80 else 2 :])
        if not data[1] & 0x40:
            with contextlib.suppress(ssl.SSLError):
                client.do_handshake()
                client.read()
        fragment = outgoing.read(1000)
        return (b"\x0d\x40" if outgoing.pending else b"\x0d\x00") + fragment

    send(1)
    while True:
        frame = pair.from_a.receive()[0]
        if frame[15] != 0:
            continue
        code, identifier, length = struct.unpack_from("!BBH", frame, 18)
        if code != REQUEST:
            return code, client
        if identifier not in answers:
            answers[identifier] = answer(frame[22 : 18 + length])
        data = answers[identifier]
        send(0, struct.pack("!BBH", 2, identifier, 4 + len(data)) + data)


def trusting(authority):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.load_verify_locations(authority.path)
    return context


@pytest.fixture
def context(pair, authority):
    tls = {"role": "authenticator", "min_version": "1.2"}
    pair.configure(*authority.links(tls=tls)).a.start()
    return trusting(authority)


@pytest.mark.parametrize("version", [ssl.TLSVersion.TLSv1_2, ssl.TLSVersion.TLSv1_3])
def test_a_peer_without_a_certificate_passes_nothing(pair, context, version):
    context.maximum_version = version
    assert authenticate(pair, context)[0] == FAILURE
    wait_until(lambda: failure_of(pair.a) == "peer_has_no_certificate")
    assert "the peer sent no certificate" in pair.a.ctl("show").stdout
    pair.host_a.send(numbered(0))
    pair.a.wait_for("OutPktsNoSA")
    assert all(is_mkpdu(frame) and frame[15] != 5 for frame in pair.from_a.drain())


@pytest.mark.parametrize("version", [ssl.TLSVersion.TLSv1_2, ssl.TLSVersion.TLSv1_3])
def test_nothing_is_offered_to_resume_with(pair, authority, context, version):
    context.maximum_version = version
    context.load_cert_chain(authority.b.path, authority.b.key_path)
    code, client = authenticate(pair, context)
    assert code == SUCCESS and tls_of(pair.a)["authenticated"]
    assert not client.session or not (client.session.has_ticket or client.session.id)


def test_a_key_exchange_without_forward_secrecy_is_refused(pair, authority, context):
    pair.a.link["mka"]["tls"] |= authority.issue("a.example", rsa_bits=2048).settings
    pair.a.reload()
    context.maximum_version = ssl.TLSVersion.TLSv1_2
    context.set_ciphers("AES256-GCM-SHA384")
    context.load_cert_chain(authority.b.path, authority.b.key_path)
    assert authenticate(pair, context)[0] == FAILURE
    assert failure_of(pair.a) == "key_exchange_mismatch"


@pytest.mark.skipif(ssl.OPENSSL_VERSION_INFO < (3, 5), reason="this needs OpenSSL 3.5")
def test_require_post_quantum_refuses_less_and_ends_a_session_that_has_less(
    pair, authority, context
):
    classic = trusting(authority)
    classic.set_ecdh_curve("prime256v1")
    for each in classic, context:
        each.load_cert_chain(authority.b.path, authority.b.key_path)
    assert authenticate(pair, classic)[0] == SUCCESS and tls_of(pair.a)["group"] == "prime256v1"
    pair.a.link["mka"]["tls"] |= {"min_version": "1.3", "require_post_quantum": True}
    pair.a.reload()
    assert not tls_of(pair.a)["authenticated"]
    assert authenticate(pair, classic)[0] == FAILURE
    assert "require_post_quantum needs" in tls_of(pair.a)["failure"]["text"]
    assert authenticate(pair, context)[0] == SUCCESS and tls_of(pair.a)["group"] == "X25519MLKEM768"
