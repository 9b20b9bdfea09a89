"""AES-GCM-SIV, from RFC 8452."""

from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

from .common import check_tag, chunks, load, load_words, store, xor, zero_pad

MODULUS = 1 << 128 | 1 << 127 | 1 << 126 | 1 << 121 | 1
TOP_BIT = 1 << 127


def _aes(key: bytes, blocks: bytes) -> bytes:
    return Cipher(algorithms.AES(key), modes.ECB()).encryptor().update(blocks)


def _dot(left: int, right: int) -> int:
    """left * right * x^-128: add each bit's share, and divide by x."""
    product = 0
    for bit in range(128):
        product ^= left * (right >> bit & 1)
        product = (product ^ MODULUS * (product & 1)) >> 1
    return product


def _derive_keys(key: bytes, nonce: bytes) -> tuple[bytes, bytes]:
    blocks = _aes(key, b"".join(store(i, 4) + nonce for i in range(2 + len(key) // 8)))
    halves = b"".join(block[:8] for block in chunks(blocks, 16))
    return halves[:16], halves[16:]


def _tag(hash_key: bytes, key: bytes, nonce: bytes, ad: bytes, plaintext: bytes) -> bytes:
    lengths = store(8 * len(ad), 8) + store(8 * len(plaintext), 8)
    total = 0
    for block in load_words(zero_pad(ad, 16) + zero_pad(plaintext, 16) + lengths, 16):
        total = _dot(total ^ block, load(hash_key))
    return _aes(key, store((total ^ load(nonce)) & ~TOP_BIT, 16))


def _apply_keystream(key: bytes, tag: bytes, text: bytes) -> bytes:
    first, rest = load(tag[:4]), store(load(tag) | TOP_BIT, 16)[4:]
    counters = (store((first + i) % 2**32, 4) + rest for i in range(len(text) // 16 + 1))
    return xor(text, _aes(key, b"".join(counters)))


def encrypt(key: bytes, nonce: bytes, ad: bytes, plaintext: bytes) -> tuple[bytes, bytes]:
    hash_key, key = _derive_keys(key, nonce)
    tag = _tag(hash_key, key, nonce, ad, plaintext)
    return _apply_keystream(key, tag, plaintext), tag


def decrypt(key: bytes, nonce: bytes, ad: bytes, ciphertext: bytes, tag: bytes) -> bytes:
    hash_key, key = _derive_keys(key, nonce)
    plaintext = _apply_keystream(key, tag, ciphertext)
    check_tag(_tag(hash_key, key, nonce, ad, plaintext), tag)
    return plaintext
