"""`macsecd --check`, and the site files that the project ships or documents."""

import re
import shutil
import subprocess

import pytest
from lab import BUILD, ROOT

EXAMPLES = sorted((ROOT / "config/examples").glob("*.toml"))
REFERENCE = (ROOT / "docs/configuration.md").read_text()
KEY = "9f1c4be27a05d3866e21c0fb57a9d438"


def macsecd(*arguments):
    return subprocess.run([BUILD / "macsecd", *arguments], capture_output=True, text=True)


def with_keys(site):
    for name in set(re.findall(r'_file = "(.*?)"', site.read_text())):
        subprocess.run([BUILD / "macsecctl", "keygen", site.parent / name], check=True)
    return site


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.name)
def test_an_example_passes_without_a_warning(example, tmp_path):
    shutil.copy(example, tmp_path)
    result = macsecd("-c", with_keys(tmp_path / example.name), "--check")
    assert (result.returncode, result.stderr) == (0, "")


def test_the_site_in_the_reference_passes(tmp_path):
    site = tmp_path / "site.toml"
    site.write_text(re.search(r"```toml\n(.*?)```", REFERENCE, re.S)[1])
    result = macsecd("-c", with_keys(site), "--check")
    assert (result.returncode, result.stderr) == (0, "")


def test_every_key_is_documented():
    source = (ROOT / "src/config/table.c").read_text()
    keys = re.findall(r'"(\w+)"', "".join(re.findall(r"WORDS\((.*?)\)", source, re.S)))
    page = (ROOT / "docs/man/macsecd.toml.5").read_text()
    assert len(keys) > 50
    for document in (" ".join(re.findall(r"`[^`\n]+`", REFERENCE)), page):
        assert set(keys) - set(re.findall(r"\w+", document)) == set()


def test_every_limit_is_documented():
    rows = {
        "FILE_BYTES": "Site file",
        "LINES": "Site file",
        "LINE_BYTES": "One line",
        "KEY_FILE_BYTES": "Key file",
        "PEM_FILE_BYTES": "Certificate",
        "WORKERS": "Workers",
        "EAL_ARGUMENTS": "`eal`",
        "LINKS": "Links",
        "NAME_BYTES": "The name",
        "RX_SCS": "Peers (",
        "CAKS": "CAKs",
        "MTU": "`mtu`",
        "CARRIER_MTU": "`carrier_mtu`",
        "BYPASS": "`bypass`",
        "VLANS": "`vlan`",
        "DESCRIPTORS": "`descriptors`",
        "CKN_BYTES": "`ckn`",
        "CAK_BYTES": "CAK |",
        "PROBED_PEERS": "Peers on a link with",
    }
    source = (ROOT / "src/config/config.h").read_text()
    limits = dict(re.findall(r"CONFIG_MAX_(\w+) = ([^,]+),", source))
    table = REFERENCE.split("## Limits")[1].splitlines()
    assert set(limits) == set(rows)
    for name, value in limits.items():
        (row,) = (line for line in table if line.startswith(f"| {rows[name]}"))
        assert re.search(rf"\b{value.replace(' << 20', ' MiB')}\b", row.replace(",", "")), name


@pytest.mark.parametrize("options", [["--check"], []], ids=["check", "start"])
def test_every_fault_has_a_place_and_no_key_is_shown(options, tmp_path):
    site = tmp_path / "site.toml"
    site.write_text(
        "[[link]]\n"
        'name = "wan"\n'
        'clear = { pcap_in = "in.pcap" }\n'
        'secure = { pcap_out = "out.pcap" }\n'
        'cipher = "gcm-aes128"\n'
        "encrpyt = true\n"
        "[[link.mka.key]]\n"
        'ckn = "01"\n'
        f"cak = {KEY}\n"
    )
    site.chmod(0o600)
    result = macsecd("-c", site, *options)
    lines = result.stderr.splitlines()
    assert result.returncode == 2
    assert [line.split(":")[:2] for line in lines] == [[str(site), n] for n in "569"]
    assert lines[0].endswith(':5:10: unknown cipher "gcm-aes128"; did you mean "gcm-aes-128"?')
    assert lines[1].endswith('did you mean "encrypt"?')
    assert KEY[:6] not in result.stdout + result.stderr
    assert list(tmp_path.iterdir()) == [site]
