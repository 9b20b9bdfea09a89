"""Certificates and keys as people save them, and the commands that make and compare them."""

import re
import stat
import subprocess

import pytest
from cryptography.hazmat.primitives.serialization import Encoding, PrivateFormat
from cryptography.x509.oid import ExtendedKeyUsageOID
from lab import BUILD, ROOT, to_toml
from lab.certificates import DAY, PEM, Identity
from lab.mka import cak

PORTS = {"clear": {"iface": "lan0"}, "secure": {"iface": "wan0"}}


def run(*command, folder=None):
    return subprocess.run(command, capture_output=True, text=True, cwd=folder, timeout=60)


def write_site(authority, end="a", **settings):
    text = to_toml({"link": [authority.link(end, **settings) | PORTS]})
    return authority.write(".toml", text.encode())


def check(authority, **tls):
    """A setting that is bytes goes into a file."""
    tls = {k: authority.write(".pem", v) if isinstance(v, bytes) else v for k, v in tls.items()}
    return run(BUILD / "macsecd", "--check", "-c", write_site(authority, tls=tls))


def test_init_makes_a_ca_and_two_sites_that_openssl_and_compare_accept(tmp_path):
    assert run(BUILD / "macsecctl", "init", "--certificates", tmp_path).returncode == 0
    modes = {path.name: stat.S_IMODE(path.stat().st_mode) for path in tmp_path.iterdir()}
    assert len(modes) == 8
    assert {name for name, mode in modes.items() if mode == 0o600} == {
        "ca.key",
        "site-a.key",
        "site-b.key",
    }
    for name in "site-a", "site-b":
        checked = run(BUILD / "macsecd", "--check", "-c", tmp_path / f"{name}.toml")
        assert (checked.returncode, checked.stderr) == (0, "")
        for purpose in "sslserver", "sslclient":
            options = "-x509_strict", "-purpose", purpose, "-verify_hostname", name
            verify = "openssl", "verify", "-CAfile", "ca.pem", *options, f"{name}.pem"
            assert run(*verify, folder=tmp_path).returncode == 0
    compare = BUILD / "macsecctl", "compare", "site-a.toml", "site-b.toml"
    assert run(*compare, folder=tmp_path).returncode == 0


def test_the_manuals_commands_renew_and_revoke(tmp_path):
    assert run(BUILD / "macsecctl", "init", "--certificates", tmp_path).returncode == 0
    manual = (ROOT / "docs/certificates.md").read_text()
    renew, revoke = (re.search(rf"(?s)## {h}.*?```sh\n(.*?)```", manual)[1] for h in ("Ren", "Rev"))
    compare = BUILD / "macsecctl", "compare", "site-a.toml", "site-b.toml"
    old = (tmp_path / "site-b.pem").read_text()
    assert run("sh", "-ec", renew, folder=tmp_path).returncode == 0
    assert (tmp_path / "site-b.pem").read_text() != old
    assert run(*compare, folder=tmp_path).returncode == 0
    assert run("sh", "-ec", revoke, folder=tmp_path).returncode == 0
    with (tmp_path / "site-a.toml").open("a") as site:
        site.write('crl = "ca.crl"\n')
    assert '"site-b" is revoked' in run(*compare, folder=tmp_path).stdout


def test_init_overwrites_no_certificate_and_leaves_nothing_behind(tmp_path):
    (tmp_path / "site-b.key").write_text("mine")
    result = run(BUILD / "macsecctl", "init", "--certificates", tmp_path)
    assert result.returncode == 1 and "never overwritten" in result.stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_files_as_people_save_them_are_read(authority):
    middle = authority.issue("intermediate", is_ca=True)
    own, rsa = middle.issue("a.example"), authority.issue("a.example", rsa_bits=2048)
    chain, key = own.path.read_bytes(), own.key_bytes()
    root = authority.path.read_bytes()
    described = run("openssl", "x509", "-text", "-in", own.path).stdout.encode()
    parameters = run("openssl", "ecparam", "-name", "prime256v1").stdout.encode()
    for certificate, private_key in [
        (chain.replace(b"\n", b"\r\n"), key.replace(b"\n", b"\r\n")),
        (b"\xef\xbb\xbf" + chain, b"\xef\xbb\xbf" + key),
        (chain.rstrip(), key.rstrip()),
        (chain.replace(b"\n", b" \n") + b"\n\n", key),
        (root + middle.chain + own.certificate.public_bytes(PEM), key),
        (described + middle.chain, parameters + own.key_bytes(PrivateFormat.TraditionalOpenSSL)),
        (key + chain, chain + key),
        (rsa.chain, rsa.key_bytes()),
        (rsa.chain, rsa.key_bytes(PrivateFormat.TraditionalOpenSSL)),
    ]:
        site = write_site(
            authority,
            tls={
                "certificate": own.write(".pem", certificate),
                "private_key": own.write(".key", private_key),
                "ca": own.write(".pem", root.replace(b"\n", b"\r\n")),
            },
        )
        result = run(BUILD / "macsecctl", "compare", site, write_site(authority, "b"))
        assert (result.returncode, result.stderr) == (0, ""), (certificate, result.stdout)


def test_each_fault_of_a_file_or_setting_is_named_with_its_line(authority):
    chain, ca = authority.a.chain, authority.path.read_bytes()
    expired_middle = authority.issue("intermediate", is_ca=True, end=-60)
    for tls, words in [
        ({"private_key": authority.b.key_path}, 'does not match the certificate for "a.example"'),
        (authority.issue("a.example", end=-60).settings, "expired at"),
        (expired_middle.issue("a.example").settings, "expired at"),
        (authority.issue("a.example", start=DAY).settings, "is not valid until"),
        ({"ca": Identity(authority.folder, "old", end=-60).path}, "expired at"),
        ({"crl": authority.crl(end=-60)}, "install a current one"),
        (authority.issue("a.example", rsa_bits=1024).settings, "RSA of 2048 bits or more"),
        ({"certificate": "absent.pem"}, "cannot be read"),
        ({"certificate": b""}, "holds no certificate"),
        ({"certificate": authority.a.key_path}, "holds no certificate"),
        ({"certificate": authority.a.certificate.public_bytes(Encoding.DER)}, "-inform DER"),
        ({"certificate": chain.decode().encode("utf-16")}, "is in UTF-16"),
        ({"certificate": chain.replace(b"\n", b"\r")}, "CR alone"),
        ({"certificate": chain + ca[:-100]}, "is damaged"),
        ({"ca": ca.rstrip() + ca}, "on a line of its own"),
        ({"crl": ca}, "holds no CRL"),
        ({"crl": authority.crl().read_bytes() + authority.crl().read_bytes()[:90]}, "is damaged"),
        ({"private_key": chain}, "holds no whole private key"),
        ({"private_key": authority.a.key_bytes(passphrase=b"secret")}, "has a passphrase"),
        ({"private_key": authority.a.key_bytes().decode()}, "control character"),
        ({"peer_name": None}, "has no peer_name"),
        ({"peer_name": ".example"}, "not a pattern"),
        ({"peer_name": "x" * 254}, "longer than 253"),
        ({"ca": None}, "has no ca"),
        ({"role": "server"}, '"authenticator"'),
        ({"cak_bytes": 24}, "16 or 32"),
        ({"min_version": "1.1"}, '"1.'),
        ({"min_version": "1.2", "require_post_quantum": True}, "TLS 1.2 has no post-quantum"),
        ({"reauthenticate_after": -1}, "whole number"),
    ]:
        result = check(authority, **tls)
        assert result.returncode == 2 and words in result.stderr, (tls, result.stderr)
        assert result.stderr.split(":")[1].isdigit()
        assert authority.a.key_bytes().decode().split("\n")[1] not in result.stderr


def test_a_cak_beside_certificates_must_be_the_fallback(authority):
    site = write_site(authority, mka={"key": [cak()]})
    assert "set fallback = true" in run(BUILD / "macsecd", "--check", "-c", site).stderr


def test_an_open_key_file_and_a_missing_usage_draw_warnings(authority):
    own = authority.issue("a.example", usages=[ExtendedKeyUsageOID.SERVER_AUTH])
    own.path.chmod(0o644)
    assert check(authority, **own.settings, role="authenticator").stderr == ""
    own.key_path.chmod(0o644)
    result = check(authority, **own.settings)
    assert result.returncode == 0
    assert "others can read this key file" in result.stderr and "clientAuth" in result.stderr


def test_export_linux_keeps_a_name_as_text_and_wants_hostaps_cak_size(authority):
    def export(**tls):
        site = write_site(authority, tls=tls, cipher="gcm-aes-128")
        return run(BUILD / "macsecctl", "export-linux", site)

    assert "set cak_bytes = 16" in export().stderr
    name = 'b" # }'
    text = export(cak_bytes=16, peer_name=name).stdout
    assert f"identity={name.encode().hex()}\n" in text and name not in text
    text = export(cak_bytes=16, peer_name="pkcs11:/etc/b").stdout
    assert 'identity="pkcs11:/etc/b"' in text and 'private_key="pkcs11__etc_b.key"' in text
    listlike = authority.issue("a;anyone").settings
    assert "without a semicolon" in export(cak_bytes=16, **listlike).stderr


def test_post_quantum_can_be_required_only_where_openssl_has_it(authority):
    has_it = "MLKEM768" in run("openssl", "list", "-kem-algorithms").stdout
    result = check(authority, require_post_quantum=True)
    assert result.returncode == (0 if has_it else 2)
    assert has_it or "needs OpenSSL 3.5" in result.stderr


@pytest.mark.parametrize(
    ("a", "b", "words"),
    [
        ({"tls": {"peer_name": "c.example"}}, {}, 'has the name "b.example"'),
        ({"tls": {"cak_bytes": 16}}, {}, "cak_bytes is 16"),
        ({"tls": {"role": "supplicant"}}, {"tls": {"role": "supplicant"}}, "both ends have role"),
        ({"mka": {"hello_time": 5}}, {}, "has life_time 6; raise that to 15"),
    ],
)
def test_compare_names_what_would_keep_two_ends_apart(authority, a, b, words):
    sites = write_site(authority, "a", **a), write_site(authority, "b", **b)
    result = run(BUILD / "macsecctl", "compare", *sites)
    assert result.returncode == 1 and words in result.stdout and result.stdout.count("\n") == 1
