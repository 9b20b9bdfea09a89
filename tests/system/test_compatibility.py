"""Release 0.1, built from git's history, beside this build."""

import json
import re
import shutil
import subprocess
import urllib.request

import pytest
from lab import BUILD, ROOT, Gateway, link, mirror, numbered, run_files, wait_until, wire_pn
from lab.mka import Traffic, await_state, configure_mka, mka_link, mka_of
from lab.site import sa
from packages import FIRST_RELEASE, package_of_commit, run


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    """Its /usr, as the package installs it."""
    package = package_of_commit(FIRST_RELEASE)
    if not package:
        pytest.skip(f"commit {FIRST_RELEASE} is not in this checkout's history")
    folder = tmp_path_factory.mktemp("release")
    run("dpkg-deb", "--extract", package, folder)
    return folder / "usr"


def attempt(folder, program, *words):
    return subprocess.run([program, *words], cwd=folder, capture_output=True, text=True, timeout=60)


def fields(value, path=""):
    """Each field's path, with the type of its value. Null says nothing of a type."""
    if isinstance(value, dict):
        return {each for key in value for each in fields(value[key], f"{path}.{key}")}
    if isinstance(value, list):
        return {each for item in value for each in fields(item, f"{path}[]")}
    if value is None:
        return {path}
    return {path, f"{path}: {'number' if type(value) in (int, float) else type(value).__name__}"}


def test_every_suite_of_the_release_gives_the_same_frames(tmp_path, release):
    class Released(Gateway):
        def launch(self):
            self.program = release / "bin/macsecd"
            return super().launch()

    suites = json.loads(run(release / "bin/macsecctl", "ciphers", "--json"))
    frames = [numbered(i, length) for i, length in enumerate((60, 61, 590, 1514))]
    assert len(suites) == 19
    for name in (suite["name"] for suite in suites):
        theirs = run_files(tmp_path / name / "old", link(name), frames, kind=Released).secure
        assert run_files(tmp_path / name / "new", link(name), frames).secure == theirs
        assert (
            run_files(tmp_path / name / "back", mirror(link(name)), secure=theirs).clear == frames
        )


def test_static_keys_carry_and_change_both_ways(pair, release):
    table = link("gcm-aes-xpn-256")
    table["tx"]["sa"].append(sa("a's next", table["cipher"], an=1, ssci=1))
    table["rx"][0]["sa"].append(sa("b's next", table["cipher"], an=1, ssci=2))
    pair.configure(table).b.program = release / "bin/macsecd"
    pair.start()
    with Traffic(pair.host_a, pair.host_b):
        for sender, receiver in (pair.a, pair.b), (pair.b, pair.a):
            receiver.wait_for("InPktsOK")
            sender.ctl("rekey", "wan")
            wait_until(lambda r=receiver: r.status()["rx"][1]["counters"]["InPktsOK"])


@pytest.mark.parametrize("cipher", ["gcm-aes-128", "gcm-aes-xpn-256"])
@pytest.mark.parametrize("old_role", ["key server", "member"])
def test_key_agreement_carries_and_rekeys_from_either_end(pair, release, cipher, old_role):
    configure_mka(pair, cipher=cipher)
    (pair.a if old_role == "key server" else pair.b).program = release / "bin/macsecd"
    pair.start()
    await_state("secure", pair.a, pair.b)
    with Traffic(pair.host_a, pair.host_b):
        for gateway in pair.a, pair.b:
            before = mka_of(pair.b)["counters"]["saks_accepted"]
            gateway.ctl("rekey", "wan")
            assert mka_of(pair.b)["counters"]["saks_accepted"] > before
    pair.carry(100, 1514), pair.carry(100, 1514, backwards=True)


@pytest.mark.parametrize("end", ["stop", "kill"])
def test_its_journal_keeps_pns_rising_and_replays_out(pair, release, end):
    for gateway in pair.a, pair.b:
        gateway.program = release / "bin/macsecd"
    pair.start().carry(100)
    recorded = pair.from_a.receive(100)
    getattr(pair.a, end)(), pair.b.stop()
    for gateway in pair.a, pair.b:
        gateway.program = BUILD / "macsecd"
    pair.start().send_to_b(*recorded)
    pair.b.wait_for("InPktsLate", 100)
    pair.carry()
    assert wire_pn(pair.from_a.drain()[-1]) > 100


def test_json_and_metrics_keep_every_field_and_its_client_works(pair, release):
    def views():
        pair.start()
        await_state("secure", pair.a, pair.b)
        pair.from_b.send(numbered(0))
        pair.b.wait_for("InPktsNoTag")
        wait_until(lambda: pair.b.status()["diagnoses"])
        with pair.namespace.entered(), urllib.request.urlopen("http://127.0.0.1:9469/metrics") as r:
            metrics = r.read().decode()
        for words in "show", "watch --count 1 --interval 0.1", "reload", "reset-rx static":
            run(release / "bin/macsecctl", "-s", pair.b.socket, *words.split())
        # A series goes by its name, its labels, and the value of a label that names a counter.
        series = re.findall(r"^# TYPE .*|^macsecd_\S*", metrics, re.MULTILINE)
        names = {re.sub(r'(?<!counter)="[^"]*"', "", each) for each in series}
        shown, summary = pair.b.show(), pair.b.stop()
        pair.a.stop()
        return fields(shown) | fields(summary, "summary") | names

    pair.configure(mka_link(1), mka_link(2))
    sides = {"clear": {"iface": "b-lan", "vlan": 2}, "secure": {"iface": "b-wan", "vlan": 2}}
    pair.b.links.append(link("gcm-aes-xpn-128", "static") | sides)
    pair.b.daemon["metrics"] = "127.0.0.1:9469"
    pair.b.program = release / "bin/macsecd"
    promised = views()
    pair.b.program = BUILD / "macsecd"
    assert len(promised) > 300 and promised - views() == set()


# In this order, since the first make files for the rest.
COMMAND_LINES = """
    macsecctl init static
    macsecctl init static
    macsecctl init --mka --cipher aegis-256 --clear eth0 --secure xdp=eth1 --clear-b eth2 mka
    macsecctl init --secure 0000:03:00.0 --secure-b tap=t0 --cipher gcm-aes-128 pci
    macsecctl init --cipher rot13 bad
    macsecctl keygen
    macsecctl keygen --cipher gcm-aes-128 new.key
    macsecctl keygen new.key
    macsecctl compare static/site-a.toml static/site-b.toml
    macsecctl compare --link wan static/site-a.toml mka/site-b.toml
    macsecctl compare static/site-a.toml absent.toml
    macsecctl export-linux --link wan --dev eth9 static/site-a.toml
    macsecctl export-linux --peer 02:00:00:00:00:0b/1 static/site-a.toml
    macsecctl export-linux --link absent static/site-a.toml
    macsecctl export-linux mka/site-a.toml
    macsecctl ciphers
    macsecctl ciphers --json
    macsecctl -s absent.sock show --json
    macsecctl watch --socket absent.sock --interval 1 --count 1
    macsecctl -s absent.sock reload
    macsecctl -s absent.sock rekey
    macsecctl -s absent.sock reset-rx wan
    macsecctl dance
    macsecctl -h
    macsecctl -V
    macsecd -c static/site-a.toml --check
    macsecd --config mka/site-b.toml --check
    macsecd -c new.key --check
    macsecd -c absent.toml --summary summary.json
    macsecd --dance
    macsecd --help
    macsecd --version
    macsec-bench kernels --cipher aegis-256 --size 60:70:10 --scs 2 --burst 4 --cold --time 1 --json
    macsec-bench pipeline --cipher none,blake2s --mode both --kernel all --size imix --quick --json
    macsec-bench latency --size 60 --idle sleep --rate 10 --workers 1 --time 20 --json
    macsec-bench load --cipher none --size 1514 --rate 10 --time 5 --json
    macsec-bench kernels --burst 33
"""


def test_command_lines_keep_their_exit_status_and_json(tmp_path, release):
    (tmp_path / "old").mkdir(), (tmp_path / "new").mkdir()
    statuses = set()
    for program, *words in map(str.split, COMMAND_LINES.strip().splitlines()):
        old = attempt(tmp_path / "old", release / "bin" / program, *words)
        new = attempt(tmp_path / "new", BUILD / program, *words)
        assert new.returncode == old.returncode, (words, old.stderr, new.stderr)
        if "--json" in words and old.stdout:
            assert fields(json.loads(old.stdout)) <= fields(json.loads(new.stdout)), words
        statuses.add(old.returncode)
    assert statuses == {0, 1, 2}


def test_the_sites_that_it_wrote_or_shipped_pass(tmp_path, release):
    examples = shutil.copytree(release / "share/doc/macsecd/examples", tmp_path / "examples")
    for options in [], ["--mka"]:
        run(release / "bin/macsecctl", "init", *options, tmp_path / f"made{len(options)}")
    for site in examples.glob("*.toml"):
        for name in re.findall(r'^(?:key|cak)_file = "(.*?)"', site.read_text(), re.MULTILINE):
            if not (examples / name).exists():
                run(release / "bin/macsecctl", "keygen", examples / name)
    sites = sorted(tmp_path.glob("*/*.toml"))
    assert len(sites) == 9
    for site in sites:
        assert "warning" not in run(BUILD / "macsecd", "--check", "-c", site)


def test_its_example_program_runs_on_this_library_and_builds_with_these_headers(tmp_path, release):
    example = release / "share/doc/macsecd/examples/protect.c"
    (old_library,) = release.glob("lib/**/libmacsec.so")
    new_library = BUILD / "src/secy/libmacsec.so"
    outputs = set()
    for headers, linked, loaded in (
        (release / "include", old_library, old_library),
        (release / "include", old_library, new_library),
        (ROOT / "include", new_library, new_library),
    ):
        run("cc", "-Wall", "-Werror", f"-I{headers}", example, linked, "-o", tmp_path / "protect")
        outputs.add(run(tmp_path / "protect", env={"LD_LIBRARY_PATH": loaded.parent}))
    assert len(outputs) == 1 and outputs != {""}
