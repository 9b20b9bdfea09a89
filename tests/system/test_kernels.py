"""The kernels against the live model and the vector files, under valgrind, and on older CPUs."""

import os
import random
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest
from lab import Gateway, link
from model import digests, secy, self_test, skein, vectors, xsalsa20
from model.common import xor
from model.suites import AEADS, MACS, SUITES

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("MACSECD_BUILD", ROOT / "build"))
DRIVER = BUILD / "tests/unit/ciphers/kernel_driver"
TRACER = BUILD / "tests/unit/ciphers/kernel_tracer"
VECTOR_FILES = vectors.read_all()

needs_vectors = pytest.mark.skipif(not VECTOR_FILES, reason=f"no {vectors.DIRECTORY}")
each_suite = pytest.mark.parametrize("suite", SUITES)


@dataclass
class Sealing:
    key: bytes
    sci: bytes
    nonce: bytes  # for PN 0
    pn: int
    aad: bytes
    text: bytes
    sealed: bytes

    def line(self):
        words = self.key, self.sci, self.nonce, self.pn.to_bytes(8, "big"), self.aad, self.text
        return " ".join(word.hex() for word in words) + "\n"


def list_kernels(*emulator):
    """Rows of suite, kernel, "ours" or "library", and "offered" or "withheld"."""
    lines = subprocess.check_output([*emulator, DRIVER, "list"], text=True).splitlines()
    return [line.split() for line in lines]


@pytest.fixture(scope="module")
def kernels():
    return list_kernels()


def check_kernels(kernels, suite, sealings):
    names = [kernel for name, kernel, *_ in kernels if name == suite]
    assert names and sealings
    lines = "".join(sealing.line() for sealing in sealings)
    for kernel in names:
        output = subprocess.check_output([DRIVER, "seal", suite, kernel], input=lines, text=True)
        for sealing, got in zip(sealings, output.split(), strict=True):
            shape = f"{kernel}: {len(sealing.aad)}+{len(sealing.text)} bytes, PN {sealing.pn:#x}"
            assert got == sealing.sealed.hex(), shape


@each_suite
def test_kernels_match_the_live_model(kernels, suite):
    model, dice = SUITES[suite], random.Random(suite)
    sealings = []
    for length in (0, 1, 15, 16, 17, 31, 32, 33, 48, 63, 64, 65, 127, 128, 129, 256, 513, 1502):
        key, sci, ssci, salt = map(dice.randbytes, (model.key_size, 8, 4, 12))
        pn = dice.getrandbits(model.pn_bits)
        aad, text = dice.randbytes(dice.choice((20, 28, 58))), dice.randbytes(length)
        if not model.can_encrypt:
            aad, text = aad + text, b""
        parts = model.aead.encrypt(key, model.nonce(sci, pn, ssci, salt), aad, text)
        nonce = model.nonce(sci, 0, ssci, salt)
        sealings.append(Sealing(key, sci, nonce, pn, aad, text, aad + b"".join(parts)))
    check_kernels(kernels, suite, sealings)


@each_suite
def test_stored_answers_come_from_the_model(suite):
    assert digests.compute(DRIVER, suite, "brief").items() <= digests.read().items()
    assert self_test.table_row(suite) in (ROOT / "ciphers/self_test.c").read_text()


def unhex(vector, names):
    return [bytes.fromhex(vector[name]) for name in names.split()]


def vectors_of(kind):
    return [
        (content.get("algorithm"), vector)
        for content in VECTOR_FILES.values()
        if content["kind"] == kind
        for vector in content["vectors"]
    ]


@needs_vectors
def test_the_model_meets_the_published_vectors():
    for algorithm, vector in vectors_of("aead"):
        key, nonce, ad, plain, cipher, tag = unhex(vector, "key nonce ad plaintext ciphertext tag")
        assert AEADS[algorithm].encrypt(key, nonce, ad, plain) == (cipher, tag), vector["name"]
        assert AEADS[algorithm].decrypt(key, nonce, ad, cipher, tag) == plain, vector["name"]
    macs = MACS | {"skein-256": lambda *inputs: skein.mac(*inputs, state_bits=256)}
    for algorithm, vector in vectors_of("mac"):
        key, message, tag = unhex(vector, "key message tag")
        if algorithm != "poly1305-aes":  # no suite uses it
            assert macs[algorithm](key, message, len(tag)) == tag, vector["name"]
    for _, vector in vectors_of("stream"):
        key, nonce, plain, cipher = unhex(vector, "key nonce plaintext ciphertext")
        assert xor(plain, xsalsa20.keystream(key, nonce, len(plain))) == cipher, vector["name"]
    for _, vector in vectors_of("frame"):
        plain, protected = unhex(vector, "plain protected")
        assert secy.protect(plain, vectors.to_params(vector)) == protected, vector["name"]
        assert secy.validate(protected, vectors.to_params(vector)) == plain, vector["name"]


def from_frame_vector(vector):
    params = vectors.to_params(vector)
    plain, protected = unhex(vector, "plain protected")
    user_data = plain[12 + 4 * params.clear_tags :]
    sealed = protected[:12] + protected[12 + 4 * params.clear_tags :]
    text = user_data[params.offset :] if params.encrypt else b""
    aad = sealed[: -16 - len(text)]
    nonce = params.suite.nonce(params.sci, 0, params.ssci, params.salt)
    return Sealing(params.key, params.sci, nonce, params.pn, aad, text, sealed)


def from_primitive_vectors(suite):
    """Those that look like a frame: the suite's key, nonce and tag, and 20 readable bytes."""
    for algorithm, vector in vectors_of("aead") + vectors_of("mac"):
        if algorithm != suite:
            continue
        key, nonce, tag = unhex(vector, "key nonce tag")
        if "message" in vector:
            (message,) = unhex(vector, "message")
            nonce, aad, plain, cipher = message[:16], message[16:], b"", b""
        else:
            aad, plain, cipher = unhex(vector, "ad plaintext ciphertext")
        if len(key) != SUITES[suite].key_size or len(tag) != 16 or len(aad) < 20:
            continue
        sci, pn = nonce[:8], int.from_bytes(nonce[8:16], "big")
        if SUITES[suite].nonce(sci, pn, bytes(4), bytes(12)) == nonce:
            first = sci.ljust(len(nonce), b"\0")
            yield Sealing(key, sci, first, pn, aad, plain, aad + cipher + tag)


SIV_KEY, SIV_NONCE = "01" + "00" * 31, "03" + "00" * 11
OCB_KEY, OCB_NONCE, OCB_TEXT = bytes(range(16)).hex(), "bbaa998877665544332211", bytes(range(40))

# Key, nonce, associated data, plaintext and result.
RFC_VECTORS = {
    "gcm-siv-aes-256": [  # RFC 8452, appendix C.2; then C.3, whose counters wrap.
        (SIV_KEY, SIV_NONCE, "", "", "07f5f4169bbf55a8400cd47ea6fd400f"),
        (
            SIV_KEY,
            SIV_NONCE,
            "0100000000000000000000000000000002000000",
            "030000000000000000000000000000000400",
            "462401724b5ce6588d5a54aae5375513a075cfcdf5042112aa29685c912fc2056543",
        ),
        (
            "3c535de192eaed3822a2fbbe2ca9dfc88255e14a661b8aa82cc54236093bbc23",
            "688089e55540db1872504e1c",
            "734320ccc9d9bbbb19cb81b2af4ecbc3e72834321f7aa0f70b7282b4f33df23f167541",
            "ced532ce4159b035277d4dfbb7db62968b13cd4eec",
            "626660c26ea6612fb17ad91e8e767639edd6c9faee9d6c7029675b89eaf4ba1ded1a286594",
        ),
        (
            "00" * 32,
            "00" * 12,
            "",
            "00" * 16 + "4db923dc793ee6497c76dcc03a98e108",
            "f3f80f2cf0cb2dd9c5984fcda908456cc537703b5ba70324a6793a7bf218d3eaffffffff" + "00" * 12,
        ),
        (
            "00" * 32,
            "00" * 12,
            "",
            "eb3640277c7ffd1303c7a542d02d3e4c" + "00" * 8,
            "18ce4f0b8cb4d0cac65fea8f79257b20888e53e72299e56dffffffff" + "00" * 12,
        ),
    ],
    "ocb-aes-128": [  # RFC 7253, appendix A.
        (OCB_KEY, f"{OCB_NONCE}{last:02x}", OCB_TEXT[:ad].hex(), OCB_TEXT[:text].hex(), result)
        for last, ad, text, result in [
            (0, 0, 0, "785407bfffc8ad9edcc5520ac9111ee6"),
            (8, 24, 0, "6dc225a071fc1b9f7c69f93b0f1e10de"),
            (
                10,
                32,
                32,
                "bd6f6c496201c69296c11efd138a467abd3c707924b964deaffc40319af5a485"
                "40fbba186c5553c68ad9f592a79a4240",
            ),
            (
                13,
                40,
                40,
                "d5ca91748410c1751ff8a2f618255b68a0a12e093ff454606e59f9c1d0ddc54b65e8628e568bad7a"
                "ed07ba06a4a69483a7035490c5769e60",
            ),
        ]
    ],
}


@pytest.mark.parametrize("suite", RFC_VECTORS)
def test_the_model_and_the_kernels_meet_the_rfcs_vectors(kernels, suite):
    sealings = []
    for vector in RFC_VECTORS[suite]:
        key, nonce, aad, text, result = map(bytes.fromhex, vector)
        assert b"".join(SUITES[suite].aead.encrypt(key, nonce, aad, text)) == result
        sealings.append(Sealing(key, bytes(8), nonce, 0, aad, text, aad + result))
    check_kernels(kernels, suite, sealings)


@needs_vectors
@pytest.mark.parametrize("suite", [suite for suite in SUITES if suite not in RFC_VECTORS])
def test_kernels_meet_the_vectors(kernels, suite):
    frames = [vector for _, vector in vectors_of("frame") if vector["cipher"] == suite]
    check_kernels(kernels, suite, [*map(from_frame_vector, frames), *from_primitive_vectors(suite)])


def stand_in(mnemonic, code):
    """An instruction of the same length and operands that valgrind knows, or None."""
    if mnemonic.startswith("sha256"):  # [REX] 0f 38 op ModRM becomes nop; [REX] addps ModRM
        rex, _, operands = code.partition(b"\x0f\x38")
        return b"\x90" + rex + b"\x0f\x58" + operands[1:]
    if code[0] != 0xC4 or not code[2] & 0x04:  # not VEX with 256-bit operands
        return None
    vpmulld = bytes([0xC4, code[1] & 0xE0 | 0x02, code[2] & 0x7F, 0x40]) + code[4:]
    return vpmulld[:-1] + b"\x90" if mnemonic.startswith("vpclmul") else vpmulld


@pytest.fixture(scope="module")
def driver_for_valgrind(tmp_path_factory):
    """The driver, with the VAES, VPCLMULQDQ and SHA instructions that valgrind lacks replaced.

    Its ciphertext is wrong, but secrets flow through the same registers, and every branch and
    memory access is that of the shipped object code.
    """
    image = bytearray(DRIVER.read_bytes())
    listing = subprocess.check_output(
        ["objdump", "-dF", "-j.text", "--insn-width=15", DRIVER], text=True
    )
    address, offset = re.search(r"^(\w+) <.*File Offset: (\w+)\):", listing, re.M).groups()
    shift = int(offset, 16) - int(address, 16)
    wanted = r"^ *(\w+):\t([0-9a-f ]+)\t(vaes(?:enc|dec)|vpclmul|sha256)"
    for address, text, mnemonic in re.findall(wanted, listing, re.M):
        start, code = int(address, 16) + shift, bytes.fromhex(text)
        assert image[start : start + len(code)] == code
        image[start : start + len(code)] = stand_in(mnemonic, code) or code
    path = tmp_path_factory.mktemp("valgrind") / "kernel_driver"
    path.write_bytes(image)
    path.chmod(0o755)
    return path


def valgrind(*command):
    options = "-q", "--error-exitcode=9", "--leak-check=no", "--read-inline-info=no"
    return subprocess.run(["valgrind", *options, *command], capture_output=True, text=True)


def test_valgrind_notices_a_secret_index(driver_for_valgrind):
    result = valgrind(driver_for_valgrind, "taint-leak")
    assert result.returncode == 9 and "uninitialised" in result.stderr


def our_kernels(kernels, suite):
    return [kernel for name, kernel, origin, _ in kernels if (name, origin) == (suite, "ours")]


@each_suite
def test_constant_time(kernels, driver_for_valgrind, suite):
    ours = [kernel for kernel in our_kernels(kernels, suite) if "avx512" not in kernel]
    if not ours:
        pytest.skip("all its kernels are a library's")
    result = valgrind(driver_for_valgrind, "taint", suite, *ours)
    assert result.returncode == 0, result.stderr[:6000]


@pytest.fixture(scope="module")
def tracer_instructions():
    listing = subprocess.check_output(["objdump", "-d", "--no-show-raw-insn", TRACER], text=True)
    return dict(re.findall(r"^ *(\w+):\t(.*)", listing, re.M))


def secret_indexes(instructions, suite, kernel):
    """The instructions that take an address from a vector, or from a register with a secret."""
    lines = subprocess.check_output([TRACER, suite, kernel], text=True).splitlines()
    assert len(lines) > 500
    found = []
    for address, *secret in map(str.split, lines):
        text = instructions[address]
        operands = "" if re.search(r"\b(lea|nop)", text) else "".join(re.findall(r"\(.*?\)", text))
        registers = {"rsp", *re.findall(r"%(\w+)", operands)}
        if "mm" in operands or registers & set(secret):
            found.append(f"{address}: {text}")
    return found


def test_the_tracer_notices_a_secret_index_or_branch(tracer_instructions):
    assert len(secret_indexes(tracer_instructions, "gcm-aes-128", "indexing")) == 1
    result = subprocess.run([TRACER, "gcm-aes-128", "branching"], capture_output=True, text=True)
    assert result.returncode == 1 and "a branch depends on a secret" in result.stderr


@pytest.mark.parametrize("suite", ["gcm-aes-128", "gcm-aes-xpn-256", "chacha20-poly1305"])
def test_constant_time_with_avx512_which_valgrind_lacks(kernels, tracer_instructions, suite):
    wide = [kernel for kernel in our_kernels(kernels, suite) if "avx512" in kernel]
    if not wide:
        pytest.skip("this CPU runs no AVX-512 kernel of the suite")
    for kernel in wide:
        assert secret_indexes(tracer_instructions, suite, kernel) == []


@pytest.mark.parametrize("cpu", ["Nehalem", "Westmere", "Haswell"])
def test_older_cpus_get_working_kernels(cpu):
    rows = list_kernels("qemu-x86_64", "-cpu", cpu)
    assert [row for row in rows if row[3] != "offered"] == []
    without_kernel = set(SUITES) - {suite for suite, *_ in rows}
    may_be_refused = {name for name in SUITES if name.startswith("aegis") and cpu == "Nehalem"}
    assert without_kernel <= may_be_refused


@pytest.mark.parametrize(
    ("suite", "status", "advice"),
    [
        ("gcm-aes-128", 0, "so gcm-aes-128 is slow"),
        ("gcm-siv-aes-256", 0, "so gcm-siv-aes-256 is slow"),
        ("aegis-128l", 2, "aegis-128l has no kernel that runs on this CPU"),
        ("chacha20-poly1305", 0, ""),
    ],
)
def test_a_cpu_without_aes_instructions_is_pointed_to_chacha20(tmp_path, suite, status, advice):
    ports = {"clear": {"iface": "lan0"}, "secure": {"iface": "wan0"}}
    gateway = Gateway(tmp_path, link(cipher=suite, **ports))
    gateway.write()
    command = ["qemu-x86_64", "-cpu", "Nehalem", gateway.program, "--check", "-c", gateway.site]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == status and advice in result.stderr
    assert ("use chacha20-poly1305" in result.stderr) == bool(advice)
