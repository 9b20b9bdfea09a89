"""The cipher suites: key size, packet number size, nonce and primitive. ICVs are 16 bytes.

Only the four gcm-aes-* suites are IEEE 802.1AE. The others are defined by this project and
work with no other implementation.
"""

import hashlib
import hmac
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM, AESOCB3, ChaCha20Poly1305

from . import ascon, gcm_siv, siphash, skein, xsalsa20
from .aegis import Aegis128, Aegis128L, Aegis128X2, Aegis256
from .common import TagMismatch, check_tag, xor
from .morus import Morus640, Morus1280

ICV_SIZE = 16


@dataclass(frozen=True)
class Aead:
    encrypt: Callable[[bytes, bytes, bytes, bytes], tuple[bytes, bytes]]  # key, nonce, ad, text
    decrypt: Callable[[bytes, bytes, bytes, bytes, bytes], bytes]  # the same, and the tag


def _from_library(algorithm: type[AESGCM | AESOCB3 | ChaCha20Poly1305]) -> Aead:
    def encrypt(key: bytes, nonce: bytes, ad: bytes, plaintext: bytes) -> tuple[bytes, bytes]:
        sealed = algorithm(key).encrypt(nonce, plaintext, ad)
        return sealed[:-ICV_SIZE], sealed[-ICV_SIZE:]

    def decrypt(key: bytes, nonce: bytes, ad: bytes, ciphertext: bytes, tag: bytes) -> bytes:
        try:
            return algorithm(key).decrypt(nonce, ciphertext + tag, ad)
        except InvalidTag:
            raise TagMismatch from None

    return Aead(encrypt, decrypt)


def _from_mac(mac: Callable[[bytes, bytes], bytes]) -> Aead:
    """ICV = MAC(key, nonce || ad). The whole frame is associated data."""

    def encrypt(key: bytes, nonce: bytes, ad: bytes, plaintext: bytes) -> tuple[bytes, bytes]:
        assert not plaintext
        return b"", mac(key, nonce + ad)

    def decrypt(key: bytes, nonce: bytes, ad: bytes, ciphertext: bytes, tag: bytes) -> bytes:
        assert not ciphertext
        check_tag(mac(key, nonce + ad), tag)
        return b""

    return Aead(encrypt, decrypt)


AEADS = {
    "aes-gcm": _from_library(AESGCM),
    "aes-gcm-siv": Aead(gcm_siv.encrypt, gcm_siv.decrypt),
    "aes-ocb": _from_library(AESOCB3),
    "chacha20-poly1305": _from_library(ChaCha20Poly1305),
    "aegis-128": Aead(Aegis128.encrypt, Aegis128.decrypt),
    "aegis-128l": Aead(Aegis128L.encrypt, Aegis128L.decrypt),
    "aegis-128x2": Aead(Aegis128X2.encrypt, Aegis128X2.decrypt),
    "aegis-256": Aead(Aegis256.encrypt, Aegis256.decrypt),
    "morus-640": Aead(Morus640.encrypt, Morus640.decrypt),
    "morus-1280": Aead(Morus1280.encrypt, Morus1280.decrypt),
    "ascon-aead128": Aead(ascon.encrypt, ascon.decrypt),
    "xsalsa20-poly1305": Aead(xsalsa20.encrypt, xsalsa20.decrypt),
}

# (key, message, output size). Only HMAC truncates; the others take the size as a parameter.
MACS: dict[str, Callable[[bytes, bytes, int], bytes]] = {
    "siphash-2-4": siphash.mac,
    "blake2b": lambda key, data, size: hashlib.blake2b(data, key=key, digest_size=size).digest(),
    "blake2s": lambda key, data, size: hashlib.blake2s(data, key=key, digest_size=size).digest(),
    "skein-512": skein.mac,
    "hmac-sha-256": lambda key, data, size: hmac.digest(key, data, "sha256")[:size],
    "hmac-sha-512": lambda key, data, size: hmac.digest(key, data, "sha512")[:size],
}


class Nonce(Enum):
    """The PN is big-endian in all of them."""

    SCI_PN32 = "SCI(8) || PN(4)"
    XPN = "(SSCI(4) || PN(8)) XOR salt(12)"
    SCI_PN64 = "SCI(8) || PN(8) || zeros up to the nonce size"
    SCI_ZEROS_PN64 = "SCI(8) || zeros(8) || PN(8)"  # so XSalsa20's subkey is fixed for an SA


@dataclass(frozen=True)
class Suite:
    aead: Aead
    key_size: int
    nonce_kind: Nonce
    nonce_size: int
    can_encrypt: bool = True
    allows_offset: bool = True

    @property
    def pn_bits(self) -> int:
        return 32 if self.nonce_kind is Nonce.SCI_PN32 else 64

    def nonce(self, sci: bytes, pn: int, ssci: bytes, salt: bytes) -> bytes:
        pn_bytes = pn.to_bytes(self.pn_bits // 8, "big")
        if self.nonce_kind is Nonce.XPN:
            return xor(ssci + pn_bytes, salt)
        if self.nonce_kind is Nonce.SCI_ZEROS_PN64:
            return sci + bytes(8) + pn_bytes
        return (sci + pn_bytes).ljust(self.nonce_size, b"\0")


def _integrity_only(name: str, key_size: int) -> Suite:
    aead = _from_mac(lambda key, message: MACS[name](key, message, ICV_SIZE))
    return Suite(aead, key_size, Nonce.SCI_PN64, 16, can_encrypt=False, allows_offset=False)


STANDARD = {
    "gcm-aes-128": Suite(AEADS["aes-gcm"], 16, Nonce.SCI_PN32, 12),
    "gcm-aes-256": Suite(AEADS["aes-gcm"], 32, Nonce.SCI_PN32, 12),
    # Clauses 14.7 and 14.8 define no confidentiality offset.
    "gcm-aes-xpn-128": Suite(AEADS["aes-gcm"], 16, Nonce.XPN, 12, allows_offset=False),
    "gcm-aes-xpn-256": Suite(AEADS["aes-gcm"], 32, Nonce.XPN, 12, allows_offset=False),
}
EXTENDED = {
    "chacha20-poly1305": Suite(AEADS["chacha20-poly1305"], 32, Nonce.XPN, 12),
    "aegis-128": Suite(AEADS["aegis-128"], 16, Nonce.SCI_PN64, 16),
    "aegis-128l": Suite(AEADS["aegis-128l"], 16, Nonce.SCI_PN64, 16),
    "aegis-128x2": Suite(AEADS["aegis-128x2"], 16, Nonce.SCI_PN64, 16),
    "aegis-256": Suite(AEADS["aegis-256"], 32, Nonce.SCI_PN64, 32),
    "morus-640": Suite(AEADS["morus-640"], 16, Nonce.SCI_PN64, 16),
    "morus-1280": Suite(AEADS["morus-1280"], 32, Nonce.SCI_PN64, 16),
    "ascon-aead128": Suite(AEADS["ascon-aead128"], 16, Nonce.SCI_PN64, 16),
    "xsalsa20-poly1305": Suite(AEADS["xsalsa20-poly1305"], 32, Nonce.SCI_ZEROS_PN64, 24),
    "gcm-siv-aes-256": Suite(AEADS["aes-gcm-siv"], 32, Nonce.XPN, 12),
    "ocb-aes-128": Suite(AEADS["aes-ocb"], 16, Nonce.XPN, 12),
}
INTEGRITY_ONLY = {
    "siphash-2-4": _integrity_only("siphash-2-4", 16),
    "blake2b": _integrity_only("blake2b", 32),
    "blake2s": _integrity_only("blake2s", 32),
    "skein-512": _integrity_only("skein-512", 32),
    "hmac-sha-256": _integrity_only("hmac-sha-256", 32),
    "hmac-sha-512": _integrity_only("hmac-sha-512", 32),
}
SUITES = STANDARD | EXTENDED | INTEGRITY_ONLY
