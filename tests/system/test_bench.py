"""macsec-bench: its output's shape and arithmetic, and its refusals. No test judges a speed."""

import json
import os
import pty
import subprocess
from pathlib import Path

import pytest
from model.suites import SUITES

BUILD = Path(os.environ.get("MACSECD_BUILD", Path(__file__).resolve().parents[2] / "build"))
BENCH = BUILD / "macsec-bench"
CONTRACT = {"cipher", "op", "size", "kernel", "ns_per_frame", "peer", "peer_ns_per_frame"}
IMIX_BYTES = (7 * 60 + 4 * 590 + 1514) / 12


def run(line, **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
    return subprocess.run([BENCH, *line.split()], text=True, timeout=120, **options)


def rows_of(line, milliseconds=1):
    result = run(f"{line} --time {milliseconds} --json")
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def columns(rows, *keys):
    return [tuple(row[key] for key in keys) for row in rows]


def check_speed(row):
    size = IMIX_BYTES if row["size"] == "imix" else row["size"]
    assert row.keys() >= CONTRACT
    assert row["ns_per_frame"] > 0
    assert row["mpps"] == pytest.approx(1000 / row["ns_per_frame"], rel=1e-4)
    assert row["gbps"] == pytest.approx(row["mpps"] * size * 8 / 1000, rel=1e-4)
    assert row["cycles_per_byte"] == pytest.approx(row["cycles_per_frame"] / size, rel=1e-4)
    assert row["peer_ns_per_frame"] == min(row["peers"].values(), default=None)
    assert row["peer_ns_per_frame"] == row["peers"].get(row["peer"])
    assert row["peer_version"] == row["peer_versions"].get(row["peer"])
    assert row["median_ratio"] == min(row["peer_median_ratios"].values(), default=None)
    assert all(version[0].isdigit() for version in row["peer_versions"].values())


@pytest.mark.parametrize("command", ["kernels", "secy", "pipeline"])
def test_one_row_for_each_cipher_op_and_size(command):
    rows = rows_of(f"{command} --size 60,imix")
    assert sorted(columns(rows, "cipher", "op", "size"), key=str) == sorted(
        ((name, op, size) for name in SUITES for op in ("seal", "open") for size in (60, "imix")),
        key=str,
    )
    for row in rows:
        check_speed(row)
        assert row["encrypt"] is SUITES[row["cipher"]].can_encrypt


def test_every_kernel_agrees_with_the_libraries_in_both_modes():
    rows = rows_of("kernels --kernel all --mode both --size 14,1514 --scs 3 --burst 7 --cold")
    chacha = [row for row in rows if row["cipher"] == "chacha20-poly1305"]
    assert {row["kernel"] for row in chacha} >= {"openssl", "libsodium"}
    assert {row["encrypt"] for row in chacha} == {True, False}
    assert {name.split("/")[0] for name in chacha[0]["peers"]} >= {"openssl", "libsodium"}
    assert set(columns(rows, "scs", "burst", "cold")) == {(3, 7, True)}


def test_a_secy_hears_many_scs_and_sends_as_one():
    rows = rows_of("secy --cipher gcm-aes-256,aegis-256 --mode both --size imix --scs 1,16,200")
    assert set(columns(rows, "scs", "op")) == {
        (1, "seal"),
        (1, "open"),
        (16, "open"),
        (200, "open"),
    }


def test_a_second_ipsec_mb_is_a_peer_under_its_version():
    line = "secy --cipher gcm-aes-128 --mode integrity --size 60 --ipsec-mb libIPSec_MB.so"
    row = rows_of(line)[0]
    name = f"ipsec-mb-{row['peer_versions']['ipsec-mb/direct']}"
    assert {f"{name}/sse", f"{name}/sse-gmac"} <= row["peers"].keys()


@pytest.mark.parametrize("options", ["--size 60,imix", "--size 9014 --workers 2"])
def test_forward_carries_every_frame_of_each_kind_of_trunk(options):
    rows = rows_of(f"forward --cipher gcm-aes-256 --links 0,1,40 --encapsulate {options}")
    kinds = [(n, e, op) for n in (0, 1, 40) for e in (False, True) for op in ("seal", "open")]
    assert columns(rows, "links", "encapsulate", "op") == kinds * (len(rows) // 12)
    assert [row["ratio_to_first"] for row in rows[:2]] == [1, 1]
    for row in rows:
        assert row["ratio"] == pytest.approx(row["peer_ns_per_frame"] / row["ns_per_frame"], 1e-4)


def test_a_sweep_of_lengths():
    rows = rows_of("kernels --cipher GCM-AES-128 --size 60:70:5,9000")
    assert [row["size"] for row in rows if row["op"] == "seal"] == [60, 65, 70, 9000]


def test_a_wrong_peer_gives_no_result(tmp_path):
    source, library = tmp_path / "fake.c", tmp_path / "libfake.so"
    source.write_text(
        """
        int sodium_init(void) { return 0; }
        const char *sodium_version_string(void) { return "fake"; }
        int crypto_shorthash_siphashx24(char *tag) { __builtin_memset(tag, 0, 16); return 0; }
        """
    )
    subprocess.run(["cc", "-shared", "-fPIC", "-o", library, source], check=True)
    result = run(
        f"kernels --cipher blake2b,siphash-2-4 --size 60 --time 1 --json --sodium {library}"
    )
    assert (result.returncode, result.stdout) == (1, "")
    assert "libsodium/fake" in result.stderr and "different bytes" in result.stderr


@pytest.mark.parametrize(
    "options",
    [
        "--workers 2 --size 1514",
        "--workers 2 --size imix --cold",
        "--scs 1,16,1000 --size 60",
        "--size 9014 --mode both",
    ],
)
def test_pipeline_variants(options):
    rows = rows_of(f"pipeline --cipher none,gcm-aes-xpn-256 {options}")
    assert {row["cipher"] for row in rows} == {"none", "gcm-aes-xpn-256"}
    for row in rows:
        check_speed(row)
        longer_turn = max(row["pull_ns_per_frame"], row["commit_ns_per_frame"])
        assert row["serial_cap_mpps"] == pytest.approx(1000 / longer_turn, rel=1e-4)


@pytest.mark.parametrize("options", ["--idle poll", "--idle sleep", "--idle sleep --workers 2"])
def test_latency(options):
    rows = rows_of(f"latency --size 60 --rate 5 {options}", milliseconds=50)
    assert columns(rows, "test", "offered_frames") == [("idle", 250), ("loaded", 521)]
    for row in rows:
        assert row["samples"] == row["offered_frames"] - row["lost_frames"]
        assert 0 < row["seal_p50_ns"] < row["p50_ns"] <= row["p99_ns"] <= row["p999_ns"]
        assert row["idle"] in options and row["cpu_percent"] > 0


def test_load():
    rows = rows_of("load --size 1500 --rate 12,1000000", milliseconds=10)
    tests = ["offered", "offered", "saturated", "loss-free"]
    assert columns(rows, "cipher", "test") == [
        (c, t) for c in ("none", "gcm-aes-128") for t in tests
    ]
    for light, flood, saturated, loss_free in (rows[:4], rows[4:]):
        assert light["offered_frames"] == 10 and light["carried_mbps"] <= 12.001
        assert flood["lost_frames"] > 0 and flood["carried_mbps"] < flood["offered_mbps"]
        assert saturated["lost_frames"] == loss_free["lost_frames"] == 0
        assert (loss_free["offered_mbps"] or 0) < saturated["carried_mbps"]


def test_a_table_with_progress_only_on_a_terminal():
    line = "kernels --cipher gcm-aes-128 --size 60 --time 1"
    result = run(line)
    heading, seal, *_ = result.stdout.splitlines()
    assert {"ns", "cyc/B", "Mpps", "Gb/s", "peer"} <= set(heading.split())
    assert seal.split()[:3] == ["gcm-aes-128", "yes", "60"]
    assert result.stderr == ""
    controller, terminal = pty.openpty()
    assert run(line, stderr=terminal).returncode == 0
    os.close(terminal)
    shown = b""
    while b"[1/1] gcm-aes-128" not in shown:
        shown += os.read(controller, 1000)  # raises at the end of the output
    os.close(controller)


def test_a_full_disk_is_an_error():
    with open("/dev/full", "w") as full:
        result = run("kernels --cipher gcm-aes-128 --size 60 --time 1 --json", stdout=full)
    assert result.returncode == 1 and "cannot write" in result.stderr


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("", "begin with a command"),
        ("kernel", '"kernel"'),
        ("kernels extra", '"extra"'),
        ("kernels --fast", "unknown option --fast"),
        ("kernels --size", "--size needs a value"),
        ("kernels --cipher rot13", "macsecctl ciphers"),
        ("kernels --cipher none", "no suite"),
        ("kernels --kernel abacus", '"abacus"'),
        ("kernels --size 13", "from 14 to 9014"),
        ("kernels --size 9015", "from 14 to 9014"),
        ("kernels --size 60,", "not a number"),
        ("kernels --size 70:60", "from 70"),
        ("kernels --size 60:70:0", "from 1"),
        ("kernels --size 14:9000", "at most"),
        ("kernels --burst 33", "from 1 to 32"),
        ("kernels --mode fast", "encrypt, integrity or both"),
        ("kernels --sodium /nonexistent.so", "/nonexistent.so"),
        ("kernels --sodium libm.so.6", "not a usable libsodium"),
        ("kernels --ipsec-mb libm.so.6", "is not intel-ipsec-mb"),
        ("secy --cipher none", "no suite"),
        ("forward --links 4095", "from 0 to 4094"),
        ("pipeline --size 59", "from 60"),
        ("pipeline --workers 0", "from 1 to 64"),
        ("pipeline --workers -1", "from 1 to 64"),
        ("pipeline --burst 1", "does not apply to pipeline"),
        ("latency --idle nap", "poll or sleep"),
    ],
)
def test_bad_command_lines(line, complaint):
    result = run(line)
    assert (result.returncode, result.stdout) == (2, "")
    assert complaint in result.stderr


def test_help_and_version():
    assert "pipeline" in run("--help").stdout
    assert run("load -h").stdout == run("--help").stdout
    assert run("--version").stdout.startswith("macsec-bench ")


@pytest.mark.parametrize("options", ["", "--encapsulate"])
def test_shape_offers_more_than_the_rate_and_times_the_express_frames(options):
    [row] = rows_of(f"shape --size imix --rate 20 {options}", 300)
    assert (row["rate_mbps"], row["encapsulate"]) == (20, bool(options))
    assert 0 < row["express_frames"] <= row["offered_frames"] // 11
    assert row["express_lost"] <= row["lost_frames"] > 0
    assert 0 < row["express_p50_us"] <= row["express_p99_us"] and row["wire_percent"] > 0
