"""tools/evaluate: its report from made-up data, and short real runs."""

import base64
import csv
import html
import os
import re
import signal
import subprocess

import pytest
from lab import BUILD, ROOT, wait_until
from test_moongen import moongen

EVALUATE = ROOT / "tools/evaluate"
ENVIRONMENT = os.environ | {"MACSECD_BUILD": str(BUILD)}


@pytest.fixture
def tools_on_path(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "tools")


def evaluate(out, *options, status=0):
    command = [EVALUATE, "--out", out, *options]
    result = subprocess.run(command, env=ENVIRONMENT, capture_output=True, text=True, timeout=300)
    assert result.returncode == status, result.stderr
    assert "Traceback" not in result.stderr and "Warning" not in result.stderr, result.stderr
    return result


def write(out, name, header, *rows):
    (out / f"{name}.csv").write_text("".join(f"{line}\n" for line in (header, *rows)))


def read(out, name):
    with open(out / f"{name}.csv") as file:
        return list(csv.DictReader(file))


def section(out, heading):
    """Its text, with a bar between the cells of a table."""
    page = (out / "report.html").read_text()
    body = page.split(f">{heading}</h2>")[1].split("<h2")[0]
    return html.unescape(re.sub(r"<[^>]*>", "", body.replace("</td>", "|")))


def write_rounds(out, rates, noise=(0.98, 1, 1.01)):
    rows = [
        f"{names},{op},{size},{gbps * factor},{kind}"
        for factor in noise
        for names, (seal, open_, kind) in rates.items()
        for op, gbps in (("seal", seal), ("open", open_))
        for size in (60, "imix", 1514)
    ]
    write(out, "pipeline", "cipher,encrypt,kernel,op,size,gbps,kind", *rows)


def write_speeds(out):
    header = "cipher,encrypt,kernel,op,size,gbps,kind"
    rates = {
        "none,false,": (200, 200, ""),
        "gcm-aes-128,true,aesni-avx": (10, 40, "ieee"),
        "aegis-128l,true,aesni-avx": (19, 19, "extended"),
        "blake2s,false,avx2": (5, 5, "integrity-only"),
    }
    write_rounds(out, rates)
    times = {"60": 20, "imix": 50, "1514": 100}
    rows = [
        f"gcm-aes-128,{op},{size},{ns}" for op in ("seal", "open") for size, ns in times.items()
    ]
    write(out, "forward", "cipher,op,size,ns_per_frame", *rows)
    cases = "1,0,false", "2,0,false", "1,0,true", "1,200,false"
    rows = [f"gcm,seal,imix,9,{case}" for case in cases]
    write(out, "scaling", "cipher,op,size,gbps,workers,links,encapsulate", *rows)
    columns = "cipher,op,size,scs,peer,peer_version,median_ratio"
    write(out, "peers", columns, "gcm,open,60,16,ipsec-mb/direct,1.3.0,0.75")
    write(out, "no-aes-ni", header, "aegis-128l,true,,,,,", "blake2s,false,avx2,seal,imix,5,")
    write(
        out,
        "kernels",
        "cipher,encrypt,kernel,op,size,ns_per_frame,cycles_per_byte,peer_ns_per_frame",
        "aegis-128l,true,fast,seal,1536,100,0.21,150",
        "aegis-128l,true,slow,seal,1536,200,0.42,150",
        "aegis-128l,true,fast,seal,9000,500,0.17,",
    )
    write(out, "footprint", "cipher,kernel,code_bytes,state_bytes", "a,b,900,96", "a,c,,120")
    times = {"none": (9, 9, 9), "cpu": (20, 200, 900), "card": (10, 300, 400), "toy": (9, 9, 901)}
    rows = [
        f"{device},seal,{size},{ns}"
        for device, each in times.items()
        for size, ns in zip((60, 1514, 9000), each, strict=True)
    ]
    write(out, "offload", "device,op,size,ns_per_frame", *rows)


def write_traffic(out):
    variants = "none,false", "chacha20-poly1305,false"
    header = "cipher,encrypt,size,mbps,seconds,frames,busy_seconds,joules"
    write(out, "throughput", header, *(f"{v},128,90,1,1000,0.5,2" for v in variants))
    write(
        out,
        "ping",
        "cipher,encrypt,size,rtt_us",
        *(f"{v},128,{t}" for v in variants for t in (50, 70)),
    )
    write(out, "file", "cipher,encrypt,bytes,seconds", *(f"{v},128000000,1" for v in variants))
    header = "tunnel,version,mbps,busy_cores,rtt_us,file_bytes,file_seconds,missing"
    write(out, "tunnels", header, *(f"macsecd,1,{mbps},2,90,128e6,0.5," for mbps in (1, 2000, 9e3)))
    trials = "64,offered,50,50", "64,offered,500,400", "64,loss-free,,", "1500,loss-free,7000,6990"
    header = "cipher,encrypt,size,test,offered_mbps,carried_mbps,shared_workers,trial_ms"
    write(out, "load", header, *(f"{v},{trial},false,100" for v in variants for trial in trials))
    header = "cipher,encrypt,idle,offered_mbps,p50_ns,p99_ns,cpu_percent,busy_percent"
    write(
        out, "idle", header, "none,false,poll,20,500,900,100,1", "none,false,sleep,20,9e4,2e5,4,1"
    )


@pytest.fixture(scope="module")
def drawn(tmp_path_factory):
    out = tmp_path_factory.mktemp("drawn")
    write_speeds(out)
    write_traffic(out)
    write(out, "machine", "item,value", "CPU,<b>Abacus</b>")
    moongen("sweep.lua", out, "--sizes", "1500", "--rates", "100,900", frames_per_second=50_000)
    moongen("loss-free.lua", out, "--sizes", "1500")
    evaluate(out, "--report-only")
    return out


def test_the_report_holds_every_plot_and_needs_no_other_file(drawn):
    page = (drawn / "report.html").read_text()
    links = re.findall(r'(?:src|href)="([^"#][^"]*)"', page)
    embedded = [base64.b64decode(link.removeprefix("data:image/png;base64,")) for link in links]
    plots = {path.stem: path.read_bytes() for path in (drawn / "plots").iterdir()}
    assert sorted(embedded) == sorted(plots.values())
    names = """scaling tunnels ranking ranking-integrity no-aes-ni load-macs loss-free throughput
        cpu cpu-per-frame ping file energy kernels footprint idle offload moongen-load
        moongen-median moongen-p99 moongen-histograms"""
    assert set(plots) == set(names.split())
    assert 'class="notice"' not in page
    assert "&lt;b&gt;Abacus" in page and "<b>" not in page


def test_suites_are_ranked_by_their_mean_time(drawn):
    ranking = section(drawn, "Ranking")
    assert "1|aegis-128l|extended|aesni-avx|19.0|19.0|19.0|18.6 to 19.2|" in ranking
    assert "2|gcm-aes-128|IEEE 802.1AE|aesni-avx|16.0|" in ranking
    assert "1|blake2s|" in ranking
    assert "without AES-NI: aegis-128l." in section(drawn, "Ranking without AES-NI")


def test_the_report_opens_with_a_suite_and_the_cores_that_it_needs(drawn):
    assert (
        re.findall("<h2[^>]*>(.*)</h2>", (drawn / "report.html").read_text())[0] == "Recommendation"
    )
    advice = section(drawn, "Recommendation")
    assert "use gcm-aes-128." in advice
    # 100 Gb/s is 107.8 Mpps of 60-byte frames each way. At 40 ns that is 4.31 cores, at full load.
    assert "60 bytes|1|1|2|7|" in advice and "1514 bytes|1|1|1|3|" in advice
    assert "macsecd 1|2.00|8.00|90.0|0.500|" in section(drawn, "Beside other tunnels")
    assert "ipsec-mb (1.3.0)" in section(drawn, "Beside the fastest library")


@pytest.mark.parametrize(
    ("noise", "ranks", "chosen"),
    [
        ((0.98, 1, 1.01), [1, 2, 3, 4], "aegis-256"),
        ((0.7, 1, 1.3), [1, 2, 2, 2], "gcm-aes-xpn-256"),
        ((1,), [1, 2, 2, 3], "aegis-256"),
    ],
)
def test_noise_is_not_ranked_and_no_weak_suite_is_recommended(tmp_path, noise, ranks, chosen):
    rates = {
        "morus-640,true,k": (90, 90, "research"),
        "aegis-256,true,k": (17, 17, "extended"),
        "gcm-aes-256,true,k": (12, 12, "ieee"),
        "gcm-aes-xpn-256,true,k": (10, 10, "ieee"),
        "siphash-2-4,false,k": (99, 99, "integrity-only"),
        "gcm-aes-128,false,k": (99, 99, "ieee"),
    }
    write_rounds(tmp_path, rates, noise)
    evaluate(tmp_path, "--report-only")
    places = re.findall(r"(?m)^(\d+)\|", section(tmp_path, "Ranking"))
    assert [int(place) for place in places[:4]] == ranks
    assert f"use {chosen}." in section(tmp_path, "Recommendation").partition(":")[0]


def test_results_go_to_a_folder_of_that_name_by_default(tmp_path):
    command = [EVALUATE, "--quick", "--only", "forward,scaling,peers", "--cipher", "aegis-256"]
    subprocess.run(command, env=ENVIRONMENT, cwd=tmp_path, check=True, capture_output=True)
    assert {row["cipher"] for row in read(tmp_path / "results", "forward")} == {"aegis-256"}
    assert {row["links"] for row in read(tmp_path / "results", "scaling")} == {
        "0",
        "1",
        "16",
        "200",
    }
    assert "open, 1000 SCs|" in section(tmp_path / "results", "Beside the fastest library")


@pytest.mark.skipif(os.geteuid() != 0, reason="network namespaces need root")
def test_a_file_crosses_every_tunnel(tmp_path):
    evaluate(tmp_path, "--quick", "--only", "tunnels")
    rows = read(tmp_path, "tunnels")
    names = ["macsecd", "wireguard-go", "OpenVPN", "strongSwan", "OpenSSH"]
    assert [(row["tunnel"], row["file_bytes"]) for row in rows] == [(n, "16000000") for n in names]
    assert all(row["version"][0].isdigit() and float(row["mbps"]) > 0 for row in rows)


def test_a_break_even_is_where_the_device_stays_ahead(drawn):
    assert "card|the device is faster from 9000 bytes on" in section(drawn, "Crypto offload")
    assert "toy|none" in section(drawn, "Crypto offload")


def test_our_figures_stand_beside_the_published_ones(drawn):
    published = section(drawn, "Beside published results")
    for cells in "0.170|0.25|Skylake", "0.210|0.34|Skylake", "6.99|8.5|", "–|2.0|":
        assert cells in published


def test_moongens_files_are_read(drawn):
    assert re.search(r"gcm-aes-xpn-128\|1500\|96\d\|964\|", section(drawn, "MoonGen"))


def test_gaps_and_damage_are_named_and_spoil_nothing_else(tmp_path):
    write(
        tmp_path, "experiments", "name,state,quick,detail", "end-to-end,unavailable,false,no root"
    )
    write(tmp_path, "load", "cipher,test", "none")
    write(tmp_path, "idle", "cipher", "none")
    (tmp_path / "machine.csv").write_text("item,value\nCPU,Abacus\nMemo")
    assert "load.csv" in evaluate(tmp_path, "--report-only", status=1).stderr
    assert "Not measured: no root" in section(tmp_path, "End to end")
    assert 'no column "offered_mbps"' in section(tmp_path, "Polling against sleeping")
    assert "--only kernels" in section(tmp_path, "Cycles a byte")
    assert "real NICs" in section(tmp_path, "MoonGen")
    assert "CPU|Abacus" in section(tmp_path, "The machine")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--only", "load,lode"], '"lode" is not one of'),
        (["--cipher", "rot13"], '"rot13" is not one of'),
        (["--sodium", "absent.so"], "is not a file"),
        (["--wireguard-go", "absent"], "is not a file"),
        (["--report-only"], "has no CSV files"),
        (["--report-only", "--quick"], "measures nothing"),
    ],
)
def test_a_bad_command_line_writes_nothing(tmp_path, options, message):
    assert message in evaluate(tmp_path / "out", *options, status=2).stderr
    assert not (tmp_path / "out").exists()


@pytest.mark.skipif(os.geteuid() != 0, reason="network namespaces need root")
def test_frames_of_each_size_cross_real_gateways(tmp_path):
    evaluate(tmp_path, "--quick", "--only", "end-to-end", "--cipher", "siphash-2-4")
    rows = read(tmp_path, "throughput")
    assert [(row["cipher"], int(row["size"])) for row in rows] == [
        (cipher, size)
        for cipher in ("none", "siphash-2-4")
        for size in (128, 256, 512, 1024, 1400, 1514)
    ]
    for row in rows:
        full_frames = int(row["bytes"]) / (int(row["size"]) - 66)
        assert 1000 < full_frames <= int(row["data_frames"]) < 8000
        assert float(row["busy_seconds"]) > 0
    assert len(read(tmp_path, "ping")) >= 10 * len(rows)
    assert [row["bytes"] for row in read(tmp_path, "file")] == 2 * ["16000000"]


def test_an_interrupted_run_keeps_its_data_and_the_last_runs(tmp_path):
    write(tmp_path, "pipeline", "from,before")
    command = [EVALUATE, "--out", tmp_path, "--only", "pipeline,load"]
    with subprocess.Popen(command, env=ENVIRONMENT, stderr=subprocess.DEVNULL) as process:
        try:
            wait_until(lambda: list(tmp_path.glob("previous/*/pipeline.csv")), 60)
            wait_until(lambda: (tmp_path / "pipeline.csv").exists(), 60)
            wait_until(lambda: len(read(tmp_path, "pipeline")) >= 12, 60)
        finally:
            process.send_signal(signal.SIGINT)
    assert process.returncode == 130
    assert "interrupted during" in section(tmp_path, "Ranking")
    assert "1|gcm-aes-128|IEEE" in section(tmp_path, "Ranking")
    assert "interrupted before" in section(tmp_path, "Offered against carried load")
    assert next(tmp_path.glob("previous/*/pipeline.csv")).read_text() == "from,before\n"


def test_code_size_follows_calls_and_leaves_out_other_functions(tmp_path, tools_on_path):
    from evaluation.footprint import Library

    source = """
        #define FUNCTION(name, body) \\
            __asm__(".text; .type " #name ", @function; " #name ": " body \\
                    "; .size " #name ", . - " #name); \\
            __attribute__((visibility("hidden"))) void name(void);
        FUNCTION(shared, ".fill 999, 1, 0x90; ret")
        FUNCTION(unrelated, ".fill 5000, 1, 0x90; ret")
        FUNCTION(seal, "call shared; call shared; ret")
        FUNCTION(verify, "call shared; ret")
        static const void *const vtable[] = {"name", (void *)64, seal, verify};
        const void *macsec_suite_find(const char *name) { return name; }
        const void *macsec_kernel_find(void *suite, char *name) { return vtable; }
    """
    command = ["cc", "-shared", "-fPIC", "-xc", "-", "-o", tmp_path / "library.so"]
    subprocess.run(command, input=source, text=True, check=True)
    assert Library(tmp_path / "library.so").code_bytes("suite", "kernel") == 1000 + 11 + 6


def test_energy_sums_packages_across_a_wrap(tmp_path, tools_on_path):
    from evaluation.energy import EnergyMeter

    def set_zones(*microjoules):
        zones = ("0", "package-0"), ("0:0", "core"), ("1", "package-1")
        for (number, name), count in zip(zones, microjoules, strict=True):
            zone = tmp_path / f"intel-rapl:{number}"
            zone.mkdir(exist_ok=True)
            for file, text in ("name", name), ("energy_uj", count), ("max_energy_range_uj", 10**7):
                (zone / file).write_text(f"{text}\n")

    assert EnergyMeter(tmp_path).joules_since([]) is None
    set_zones(9_000_000, 0, 1_000_000)
    meter = EnergyMeter(tmp_path)
    before = meter.read()
    set_zones(1_000_000, 500_000, 4_000_000)
    assert meter.joules_since(before) == 5
    (tmp_path / "intel-rapl:1/energy_uj").unlink()
    assert EnergyMeter(tmp_path).state.startswith("not readable")
