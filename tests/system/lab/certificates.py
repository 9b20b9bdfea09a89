"""Certificates from a library other than the product's own code, and links that use them."""

import itertools
import ssl
from datetime import UTC, datetime, timedelta

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from .mka import await_state, mka_of

DAY = 86400
PEM = serialization.Encoding.PEM
BOTH_USAGES = ExtendedKeyUsageOID.SERVER_AUTH, ExtendedKeyUsageOID.CLIENT_AUTH
# What two ends agree under TLS 1.3. Debian's Python, hostap and we share one OpenSSL.
BEST_GROUP = "X25519MLKEM768" if ssl.OPENSSL_VERSION_INFO >= (3, 5) else "X25519"
_serial = itertools.count(1)


def in_seconds(seconds):
    return datetime.now(UTC).replace(microsecond=0) + timedelta(seconds=seconds)


class Identity:
    """A key and its certificate, in files. Without an issuer it is a root CA.

    `start` and `end` are seconds from now. `path` holds the certificate, then its intermediates.
    """

    def __init__(
        self,
        folder,
        name,
        issuer=None,
        *,
        is_ca=False,
        start=-DAY,
        end=100 * DAY,
        rsa_bits=0,
        usages=BOTH_USAGES,
    ):
        self.folder, self.name, self.end = folder, name, in_seconds(end)
        self.key = (
            rsa.generate_private_key(65537, rsa_bits)
            if rsa_bits
            else ec.generate_private_key(ec.SECP256R1())
        )
        self.subject = x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, name)])
        is_ca, signer = is_ca or not issuer, issuer or self
        builder = x509.CertificateBuilder(
            signer.subject,
            self.subject,
            self.key.public_key(),
            next(_serial),
            in_seconds(start).replace(tzinfo=None),
            self.end.replace(tzinfo=None),
        ).add_extension(x509.BasicConstraints(is_ca, None), critical=True)
        if not is_ca:
            builder = builder.add_extension(x509.ExtendedKeyUsage(usages), critical=False)
        if not is_ca and name.endswith(".example"):
            names = x509.SubjectAlternativeName([x509.DNSName(name)])
            builder = builder.add_extension(names, critical=False)
        self.certificate = builder.sign(signer.key, hashes.SHA256())
        self.chain = self.certificate.public_bytes(PEM) + issuer.chain if issuer else b""
        self.path = self.write(".pem", self.chain or self.certificate.public_bytes(PEM))
        self.key_path = self.write(".key", self.key_bytes())

    def write(self, suffix, content):
        path = self.folder / f"{next(_serial)}{suffix}"
        path.touch(0o600)
        path.write_bytes(content)
        return path

    def key_bytes(self, form=serialization.PrivateFormat.PKCS8, passphrase=None):
        encryption = (
            serialization.BestAvailableEncryption(passphrase)
            if passphrase
            else serialization.NoEncryption()
        )
        return self.key.private_bytes(PEM, form, encryption)

    def issue(self, name, **options):
        return Identity(self.folder, name, self, **options)

    def crl(self, *revoked, end=30 * DAY):
        """The path of a new CRL."""
        issued = in_seconds(-2 * DAY)
        builder = x509.CertificateRevocationListBuilder(self.subject, issued, in_seconds(end))
        for each in revoked:
            entry = x509.RevokedCertificateBuilder(each.certificate.serial_number, issued)
            builder = builder.add_revoked_certificate(entry.build())
        return self.write(".crl", builder.sign(self.key, hashes.SHA256()).public_bytes(PEM))

    @property
    def settings(self):
        return {"certificate": self.path, "private_key": self.key_path}


class Authority(Identity):
    """A root CA, and what it has issued to the gateways `a` and `b`."""

    def __init__(self, folder, name="test CA"):
        super().__init__(folder, name)
        self.a, self.b = self.issue("a.example"), self.issue("b.example")

    def link(self, end, mka=None, tls=None, **settings):
        """For the end "a" or "b", without ports."""
        own, peer = (self.a, self.b) if end == "a" else (self.b, self.a)
        table = own.settings | {"ca": self.path, "peer_name": peer.name} | (tls or {})
        agreement = {"tls": table} | (mka or {})
        return {"name": "wan", "cipher": "gcm-aes-xpn-256", "mka": agreement} | settings

    def links(self, **settings):
        return self.link("a", **settings), self.link("b", **settings)

    def configure(self, pair, **settings):
        """A has the lower address."""
        pair.namespace.ip(*(f"link set {end}-wan address 02:00:00:00:00:0{end}" for end in "ab"))
        return pair.configure(*self.links(**settings))

    def start(self, pair, **settings):
        self.configure(pair, **settings).start()
        await_state("secure", pair.a, pair.b)


def tls_settings(gateway):
    return gateway.link["mka"]["tls"]


def tls_of(gateway, index=0):
    return mka_of(gateway, index)["tls"]


def handshakes_of(gateway, index=0):
    return tls_of(gateway, index)["counters"]["handshakes_succeeded"]


def failure_of(gateway):
    return (tls_of(gateway)["failure"] or {}).get("code")
