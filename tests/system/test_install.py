"""What `meson install` and the .deb hold works outside the checkout."""

import os
import re
import shutil
import subprocess

import pytest
from lab import BUILD, ROOT, numbered, read_pcap, write_pcap

PROGRAMS = ["macsecd", "macsecctl", "macsec-bench"]


def run(*command, **options):
    if not shutil.which(command[0]):
        pytest.skip(f"{command[0]} is missing: run tools/setup test")
    result = subprocess.run(command, capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout + result.stderr


@pytest.fixture(scope="module")
def deb(tmp_path_factory):
    run("dpkg-shlibdeps", "--version")
    out = tmp_path_factory.mktemp("deb")
    run(ROOT / "tools/package", "--from", BUILD, "--out", out)
    (package,) = out.glob("macsecd_*.deb")
    run("dpkg-deb", "--extract", package, out / "root")
    return package


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    root = tmp_path_factory.mktemp("installed")
    run("meson", "install", "-C", BUILD, "--no-rebuild", "--destdir", root)
    return root


def prefix_in(root):
    (daemon,) = root.glob("**/bin/macsecd")
    return daemon.parents[1]


def protect_and_verify(prefix, folder):
    """Follows the comments of the installed pcap.toml."""
    frames = [numbered(number, 60 + number) for number in range(20)]
    site = (prefix / "share/doc/macsecd/examples/pcap.toml").read_text()
    (folder / "pcap.toml").write_text(site)
    (folder / "back.toml").write_text(
        site.replace('pcap_in = "plain', 'pcap_out = "back')
        .replace('pcap_out = "protected', 'pcap_in = "protected')
        .replace("[link.tx]", "[[link.rx]]")
        .replace("link.tx.sa", "link.rx.sa")
    )
    write_pcap(folder / "plain.pcap", frames)
    run(prefix / "bin/macsecctl", "keygen", "pcap.key", cwd=folder)
    for name in ("pcap.toml", "back.toml"):
        text = (folder / name).read_text().replace("[daemon]", '[daemon]\ncontrol = "socket"')
        (folder / name).write_text(text)
        run(prefix / "bin/macsecd", "-c", name, cwd=folder)
    assert [frame[12:14] for frame in read_pcap(folder / "protected.pcap")] == [b"\x88\xe5"] * 20
    assert read_pcap(folder / "back.pcap") == frames


def build_and_run_example(root, folder):
    (description,) = root.glob("**/libmacsec.pc")
    environment = os.environ | {
        "PKG_CONFIG_PATH": str(description.parent),
        "PKG_CONFIG_SYSROOT_DIR": str(root),
        "LD_LIBRARY_PATH": str(description.parents[1]),
    }
    flags = run("pkg-config", "--cflags", "--libs", "libmacsec", env=environment).split()
    source = prefix_in(root) / "share/doc/macsecd/examples/protect.c"
    run("cc", "-Wall", "-Werror", source, *flags, "-o", folder / "protect")
    assert run(folder / "protect", env=environment).splitlines() == [
        "OutPktsEncrypted 02000000000202000000000188e52c06000000010200000000010001"
        "d5260cba66f6519d9faf278d462568108610f071dddd",
        "InPktsOK 02000000000202000000000188b501020304",
    ]


def test_meson_install(installed, tmp_path):
    protect_and_verify(prefix_in(installed), tmp_path)
    build_and_run_example(installed, tmp_path)


def test_the_package(deb, tmp_path):
    root = deb.parent / "root"
    protect_and_verify(root / "usr", tmp_path)
    build_and_run_example(root, tmp_path)

    depends = run("dpkg-deb", "--field", deb, "Depends")
    for name in (
        "mempool-stack",
        "bus-pci",
        "bus-vdev",
        "net-af-xdp",
        "net-tap",
        "net-memif",
        "eal",
    ):
        assert f"librte-{name}" in depends
    assert "ExecStart=/usr/bin/macsecd" in next(root.rglob("macsecd.service")).read_text()
    for name in PROGRAMS:
        assert str(BUILD) not in run("readelf", "--dynamic", root / "usr/bin" / name)


def test_systemd_accepts_the_unit(installed, tmp_path):
    prefix = prefix_in(installed)
    text = (prefix / "lib/systemd/system/macsecd.service").read_text()
    unit = tmp_path / "macsecd.service"
    unit.write_text(re.sub(r"(?m)^(Exec\w+=)", rf"\1{installed}", text))
    assert "macsecd" not in run("systemd-analyze", "verify", "--man=no", unit)


def test_the_man_pages_are_sound_and_name_every_option(installed):
    prefix = prefix_in(installed)
    pages = {path.stem: path for path in prefix.glob("share/man/*/*")}
    assert set(pages) == {*PROGRAMS, "macsecd.toml"}
    assert run("groff", "-man", "-ww", "-z", *pages.values()) == ""
    for name in ("macsecd", "macsecctl"):
        options = re.findall(r"--[a-z-]+", run(prefix / "bin" / name, "--help"))
        page = pages[name].read_text().replace("\\-", "-")
        assert options and [option for option in options if option not in page] == []


def test_the_help_and_the_man_page_give_each_command_the_same_options(installed):
    def options_by_command(text, start):
        _, *parts = re.split(start, text)
        return {part.split()[0]: set(re.findall(r"--[a-z-]+", part)) for part in parts}

    prefix = prefix_in(installed)
    summary = run(prefix / "bin/macsecctl", "--help").split("\nOptions:")[0]
    page = run(
        "groff", "-man", "-Tascii", "-P-cbou", "-rHY=0", prefix / "share/man/man8/macsecctl.8"
    )
    sections = re.findall(r"(?ms)^COMMANDS.*?\n(.*?)(?=^\S)", page)
    entries = "\n".join(sections)
    in_help = options_by_command(summary, r"(?m)^  (?=[a-z])")
    assert len(in_help) >= 10
    assert options_by_command(entries, r"(?m)^ {7}(?=[a-z])") == in_help


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("macsecctl re", "reload rekey reset-rx"),
        ("macsecctl -s socket ke", "keygen"),
        ("macsecctl init --m", "--mka"),
        ("macsecctl show --m", ""),
        ("macsecctl show --", "--brief --help --json --socket --version"),
        ("macsecctl reload --", "--dry-run --help --json --now --socket --version"),
        ("macsecctl keygen --cipher gcm-aes-x", "gcm-aes-xpn-128 gcm-aes-xpn-256"),
        ("macsecd --c", "--check --config"),
        ("macsec-bench ke", "kernels"),
    ],
)
def test_completion(installed, line, offered):
    prefix = prefix_in(installed)
    script = f"""
        PATH={prefix}/bin:$PATH
        . {prefix}/share/bash-completion/completions/{line.split()[0]}
        COMP_WORDS=({line}) COMP_CWORD={line.count(" ")}
        _macsecd
        echo "${{COMPREPLY[@]}}"
    """
    assert run("bash", "-c", script).strip() == offered
