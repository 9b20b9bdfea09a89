"""The arm64 build, under qemu-user, beside this machine's own. tools/arm64 runs these."""

import json
import random
import subprocess

import pytest
from lab import BUILD, ROOT, Gateway, link, mirror, numbered, pad, run_files
from model.suites import SUITES

ARM_BUILD = ROOT / "build-arm64"
LENGTHS = [*range(22, 200), 511, 512, 513, 590, 1513, 1514, 1518, 4000, 9014]


class ArmGateway(Gateway):
    def __init__(self, *arguments, **daemon):
        super().__init__(*arguments, **daemon)
        self.emulator, self.program = ["qemu-aarch64"], ARM_BUILD / "macsecd"


def kernels_of(*macsecctl):
    listing = subprocess.check_output([*macsecctl, "ciphers", "--json"])
    return {suite["name"]: suite["kernels"] for suite in json.loads(listing)}


ARM_KERNELS = kernels_of("qemu-aarch64", ARM_BUILD / "macsecctl")


def test_every_suite_has_a_kernel():
    assert list(ARM_KERNELS) == list(kernels_of(BUILD / "macsecctl"))
    assert [name for name in SUITES if not ARM_KERNELS[name]] == []
    assert ARM_KERNELS["gcm-aes-256"][0] == ARM_KERNELS["chacha20-poly1305"][0] == "openssl"
    assert ARM_KERNELS["aegis-128l"] == ["armv8"]


def check_same_frames(folder, table, frames):
    """Both builds protect `frames` alike, and arm64 verifies them and refuses a forgery."""
    native = run_files(folder / "native", table, clear=frames).secure
    assert (
        native and run_files(folder / "tx", table, clear=frames, kind=ArmGateway).secure == native
    )

    forgery = native[0][:-1] + bytes([native[0][-1] ^ 1])
    run = run_files(folder / "rx", mirror(table), secure=[forgery, *native], kind=ArmGateway)
    assert run.clear == [pad(frame) for frame in frames]
    assert run.counters["InPktsNotValid"] == 1


@pytest.mark.parametrize("suite", SUITES)
def test_a_capture_is_protected_to_the_same_bytes(tmp_path, suite):
    dice = random.Random(suite)
    frames = [numbered(i)[:22] + dice.randbytes(length - 22) for i, length in enumerate(LENGTHS)]
    dice.shuffle(frames)
    check_same_frames(tmp_path, link(suite, mtu=9000), frames)
