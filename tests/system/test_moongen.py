"""The MoonGen scripts, against simulated gateways whose limits are known."""

import csv
import os
import re
import shutil
import subprocess

import pytest
from lab import BUILD, ROOT

SCRIPTS = ROOT / "tools/moongen"
STAND_IN = ROOT / "tests/moongen/stand_in.lua"


def moongen(script, out, *options, label="gcm-aes-xpn-128", status=0, **scene):
    command = ["luajit", STAND_IN, SCRIPTS / script, "0", "1", "--label", label, "--out", out]
    result = subprocess.run(
        [*command, "--link", "1000", "--seconds", "1", *options],
        env=os.environ | {name.upper(): str(value) for name, value in scene.items()},
        capture_output=True,
        text=True,
        timeout=60,
    )
    assert result.returncode == status, result.stderr
    return result


def column(out, name, key, kind=float):
    with open(out / f"moongen-{name}.csv") as file:
        return [kind(row[key]) for row in csv.DictReader(file)]


def test_luacheck_is_content():
    command = ["luacheck", "--config", SCRIPTS / ".luacheckrc", SCRIPTS, STAND_IN]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout


def test_the_search_finds_the_gateways_limit_or_the_links(tmp_path):
    moongen("loss-free.lua", tmp_path, frames_per_second=200_000)
    limits = [200_000 * 64 * 8 / 1e6, 200_000 * 512 * 8 / 1e6, 1000 * 1500 / 1556]
    found = column(tmp_path, "loss-free", "loss_free_mbps")
    for limit, mbps in zip(limits, found, strict=True):
        assert limit - 6 < mbps < limit * 1.002


@pytest.mark.parametrize(
    ("label", "options", "added"),
    [("aegis-128l", [], 32), ("none", [], 0), ("no SCI", ["--overhead", "24"], 24)],
)
def test_a_full_link_takes_one_trial(tmp_path, label, options, added):
    options = ["--sizes", "64", *options]
    result = moongen("loss-free.lua", tmp_path, *options, label=label, added_bytes=added)
    assert result.stdout.count("offered") == 1
    assert column(tmp_path, "loss-free", "loss_free_mbps") == [
        pytest.approx(1000 * 64 / (64 + added + 24), rel=0.003)
    ]


def test_gateways_that_always_lose_have_no_loss_free_rate(tmp_path):
    moongen("loss-free.lua", tmp_path, "--sizes", "64", frames_per_second=1000)
    assert column(tmp_path, "loss-free", "loss_free_mbps") == [0]


def test_the_sweep_shows_the_knee_and_the_latency(tmp_path):
    options = "--sizes", "500", "--rates", "600,100,2000,5000"
    moongen("sweep.lua", tmp_path, *options, frames_per_second=100_000)
    offered = [100, 600, 1000 * 500 / 556]
    assert column(tmp_path, "sweep", "offered_mbps") == pytest.approx(offered, rel=0.015)
    assert column(tmp_path, "sweep", "carried_mbps") == pytest.approx([100, 400, 400], rel=0.015)
    assert column(tmp_path, "sweep", "lost_frames")[0] == 0
    assert column(tmp_path, "sweep", "p50_ns") == [10_000, 500_000, 500_000]
    assert column(tmp_path, "sweep", "p99_ns") == [30_000, 500_000, 500_000]
    assert column(tmp_path, "sweep", "lost_probes") == pytest.approx([0, 400, 400], abs=1)
    assert column(tmp_path, "latency", "latency_ns") == [10_000, 30_000, 500_000, 500_000]
    assert column(tmp_path, "latency", "count") == pytest.approx([720, 80, 400, 400], abs=1)


def test_a_coarse_limiter_is_reported_as_measured(tmp_path):
    options = "--sizes", "1000", "--rates", "70,200,400"
    result = moongen("sweep.lua", tmp_path, *options, driver="net_i40e")
    assert column(tmp_path, "sweep", "offered_mbps") == pytest.approx([50, 200, 400], rel=0.02)
    assert result.stdout.count("did not keep to") == 1


def test_i40e_is_neither_too_fast_on_short_frames_nor_unlimited_at_a_low_rate(tmp_path):
    options = "--sizes", "64", "--rates", "10,450,2000"
    moongen("sweep.lua", tmp_path, *options, driver="net_i40e")
    assert column(tmp_path, "sweep", "offered_mbps") == pytest.approx([50, 450, 500], rel=0.01)
    assert column(tmp_path, "sweep", "lost_frames") == [0, 0, 0]


def test_the_generators_own_drops_are_not_the_gateways(tmp_path):
    options = "--sizes", "1000", "--rates", "100"
    assert "missed" not in moongen("sweep.lua", tmp_path, *options).stdout
    result = moongen("sweep.lua", tmp_path, *options, miss_every=1000)
    assert re.search("the generator itself missed 1[34] frames", result.stdout)
    assert column(tmp_path, "sweep", "lost_frames") == [0, 0]


def test_runs_add_up_and_an_interrupted_trial_is_left_out(tmp_path):
    options = "--sizes", "1500", "--rates", "100,200,300"
    moongen("sweep.lua", tmp_path, *options, label="first", interrupt_at=6)
    moongen("sweep.lua", tmp_path, *options, label="second")
    assert column(tmp_path, "sweep", "label", str) == ["first"] + 3 * ["second"]


@pytest.mark.parametrize(
    ("options", "scene", "message"),
    [
        (["--sizes", "64,59"], {}, '"59" is not a number from 60 to 1514'),
        (["--rates", "100,,200"], {}, '--rates: "" is not a number'),
        (["--label", "a,b"], {}, "--label"),
        (["--seconds", "0"], {}, "must be above 0"),
        (["--out", "/dev/null/folder"], {}, "cannot write"),
        ([], {"links_up": 1}, "has no link"),
        ([], {"frames_per_second": 0}, "no frame came back"),
    ],
)
def test_a_mistake_is_named(tmp_path, options, scene, message):
    assert message in moongen("sweep.lua", tmp_path, *options, status=1, **scene).stderr


def test_a_foreign_file_is_left_alone(tmp_path):
    (tmp_path / "moongen-sweep.csv").write_text("mine\n")
    assert "other columns" in moongen("sweep.lua", tmp_path, status=1).stderr
    assert (tmp_path / "moongen-sweep.csv").read_text() == "mine\n"


def test_the_site_files_are_valid_and_match(tmp_path):
    sites = shutil.copytree(SCRIPTS / "sites", tmp_path / "sites")
    for key in "a-to-b.key", "b-to-a.key":
        keygen = [BUILD / "macsecctl", "keygen", "--cipher", "gcm-aes-xpn-128", sites / key]
        subprocess.run(keygen, check=True)
    for name in "gateway-a", "gateway-b", "baseline":
        subprocess.run([BUILD / "macsecd", "-c", sites / f"{name}.toml", "--check"], check=True)
    ends = sites / "gateway-a.toml", sites / "gateway-b.toml"
    subprocess.run([BUILD / "macsecctl", "compare", *ends], check=True)
