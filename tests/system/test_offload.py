"""A crypto device gives the same bytes as the CPU, in the same order, and loses nothing."""

import json
import os
import random
import subprocess

import pytest
from lab import (
    BUILD,
    SCI_B,
    link,
    mirror,
    numbered,
    read_pcap,
    run_files,
    sa,
    wait_until,
    write_pcap,
)
from lab.mka import Traffic, await_state, configure_mka, mka_of
from model import secy

DEVICES = ["crypto_aesni_gcm", "crypto_openssl"]
MIN_BYTES = 500
TWO_CPUS = sorted(os.sched_getaffinity(0))[:2]


def offloaded(table, device, min_bytes=MIN_BYTES):
    return table | {"offload": {"device": device, "min_bytes": min_bytes}}


def mixed_frames(count):
    lengths = [60, 61, MIN_BYTES - 1, MIN_BYTES, 1023, 1514]
    rng = random.Random(count)
    return [numbered(i, rng.choice(lengths)) for i in range(count)]


def damaged(frame, at):
    return frame[:at] + bytes([frame[at] ^ 1]) + frame[at + 1 :]


def meant_for_device(status):
    return status["offload"]["device_frames"] + status["offload"]["queue_full_frames"]


@pytest.mark.parametrize(
    "settings",
    [
        {"cipher": "gcm-aes-128"},
        {"cipher": "gcm-aes-xpn-256", "send_sci": False},
        {"cipher": "gcm-aes-256", "offset": 50},
        {"cipher": "gcm-aes-xpn-128", "encrypt": False},
    ],
    ids=lambda settings: "-".join(map(str, settings.values())),
)
def test_a_device_seals_and_opens_as_the_cpu_does(tmp_path, settings):
    table = link(**settings)
    if "xpn" in settings["cipher"]:
        table["tx"]["sa"][0]["pn"] = table["rx"][0]["sa"][0]["pn"] = 2**32 - 300
    frames = mixed_frames(1000)
    long_count = sum(len(frame) >= MIN_BYTES for frame in frames)
    incoming = run_files(tmp_path / "peer", mirror(table), clear=frames).secure
    for i in range(0, len(incoming), 7):
        incoming[i] = damaged(incoming[i], [3, 40, len(incoming[i]) - 1][i % 3])

    cpu = run_files(tmp_path / "cpu", table, frames, incoming)
    assert cpu.clear == [frame for i, frame in enumerate(frames) if i % 7]
    assert len(cpu.secure) == len(frames) and "offload" not in cpu.status
    for device in DEVICES:
        run = run_files(tmp_path / device, offloaded(table, device), frames, incoming)
        assert run.secure == cpu.secure and run.clear == cpu.clear
        assert run.counters == cpu.counters
        assert run.status["offload"]["device_frames"] == 2 * long_count


@pytest.mark.parametrize("device", DEVICES)
def test_two_workers_keep_order_while_the_next_sa_takes_over(tmp_path, device):
    table = link()
    table["tx"]["sa"] = [sa("old", pn=2**32 - 5000), sa("new", an=1)]
    frames = mixed_frames(20_000)
    there = run_files(tmp_path / "a", offloaded(table, device), clear=frames, workers=TWO_CPUS)
    assert there.secure == run_files(tmp_path / "cpu", table, clear=frames).secure
    receiver = offloaded(mirror(table), device)
    back = run_files(tmp_path / "b", receiver, secure=there.secure, workers=TWO_CPUS)
    assert back.clear == frames
    assert meant_for_device(there.status) == meant_for_device(back.status) > 5000


@pytest.mark.parametrize("device", DEVICES)
def test_the_cpu_takes_what_a_full_queue_cannot(tmp_path, new_gateway, device):
    """Twelve links bring a worker 384 frames in one round, and its queue holds 256."""
    frames = [numbered(i, 600) for i in range(200)]
    links = [offloaded(link(name=f"wan{i}"), device) for i in range(12)]
    for i, table in enumerate(links):
        key, sci = bytes.fromhex(table["rx"][0]["sa"][0]["key"]), bytes.fromhex(SCI_B)
        sealed = [
            secy.protect(frame, secy.Params("gcm-aes-128", key, sci, pn=pn))
            for pn, frame in enumerate(frames, 1)
        ]
        write_pcap(tmp_path / f"in{i}.pcap", sealed)
        table["secure"] = {"pcap_in": tmp_path / f"in{i}.pcap"}
        table["clear"] = {"pcap_out": tmp_path / f"out{i}.pcap"}
    gateway = new_gateway("a", links)
    assert gateway.launch().wait() == 0, gateway.log
    statuses = json.loads(gateway.summary_file.read_text())["links"]
    assert any(status["offload"]["queue_full_frames"] for status in statuses)
    for i, status in enumerate(statuses):
        assert read_pcap(tmp_path / f"out{i}.pcap") == frames
        assert meant_for_device(status) == len(frames)


@pytest.mark.parametrize(("validate", "counter"), [("check", "Invalid"), ("disabled", "Unchecked")])
def test_lenient_validation_still_delivers_a_bad_icv(tmp_path, validate, counter):
    table = link(encrypt=False, validate=validate, allow_unprotected=True)
    frame = numbered(0, 600)
    (sealed,) = run_files(tmp_path / "peer", mirror(table), clear=[frame]).secure
    table = offloaded(table, DEVICES[0])
    run = run_files(tmp_path / "a", table, secure=[damaged(sealed, len(sealed) - 1)])
    assert run.clear == [frame] and run.counters[f"InPkts{counter}"] == 1


def test_rekeys_and_reloads_lose_nothing(pair):
    configure_mka(pair)
    for gateway, device in zip((pair.a, pair.b), DEVICES, strict=True):
        gateway.links = [offloaded(gateway.link, device, 0)]
    pair.start()
    await_state("secure", pair.a, pair.b)
    with Traffic(pair.host_a, pair.host_b) as traffic:
        for gateway in pair.a, pair.b, pair.a:
            gateway.ctl("rekey", "wan")
            gateway.reload()
            enough = len(traffic.sent) + 20
            wait_until(lambda enough=enough: len(traffic.sent) > enough)
    assert mka_of(pair.b)["key_number"] >= 4
    for gateway in pair.a, pair.b:
        assert gateway.stop()["links"][0]["offload"]["device_frames"] == 2 * len(traffic.sent)


@pytest.mark.parametrize(
    ("device", "complaint"),
    [
        ("crypto_nonesuch", 'no crypto device "crypto_nonesuch"'),
        ("net_null", 'no crypto device "net_null"'),
        ("crypto_null", "crypto_null cannot do gcm-aes-128"),
        ("crypto_openssl,max_nb_queue_pairs=1", "max_nb_queue_pairs=2"),
    ],
)
def test_an_unfit_device_is_refused_at_start(tmp_path, new_gateway, device, complaint):
    if "queue" in device and len(TWO_CPUS) < 2:
        pytest.skip("needs two CPUs")
    write_pcap(tmp_path / "in.pcap", [])
    ports = {"clear": {"pcap_in": tmp_path / "in.pcap"}, "secure": {"pcap_out": "/dev/null"}}
    gateway = new_gateway("a", offloaded(link(**ports), device), workers=TWO_CPUS)
    assert gateway.launch().wait() == 1
    assert complaint in gateway.log


@pytest.mark.parametrize("device", DEVICES)
def test_the_benchmark_runs_a_device(device):
    command = [BUILD / "macsec-bench", "pipeline", "--offload", device, "--quick", "--json"]
    result = subprocess.run([*command, "--size", "60,1514"], capture_output=True, check=True)
    assert [(row["offload"], row["size"], row["op"]) for row in json.loads(result.stdout)] == [
        (device, size, op) for size in (60, 1514) for op in ("seal", "open")
    ]


@pytest.mark.parametrize("device", DEVICES)
def test_a_device_protects_and_verifies_mppdus(tmp_path, device):
    table, frames = offloaded(link(encapsulate=True, carrier_mtu=1500), device), mixed_frames(500)
    sent = run_files(tmp_path / "a", table, clear=frames)
    received = run_files(tmp_path / "b", mirror(table), secure=sent.secure)
    assert received.clear == frames
    assert meant_for_device(sent.status) > 0 < meant_for_device(received.status)
