"""What `meson install` and the .deb hold works outside the checkout."""

import gzip
import itertools
import os
import re
import urllib.parse

import pytest
from lab import BUILD, ROOT, numbered, read_pcap, write_pcap
from markdown_it import MarkdownIt
from packages import make_package, run

PROGRAMS = ["macsecd", "macsecctl", "macsec-bench"]


@pytest.fixture(scope="module")
def deb(tmp_path_factory):
    out = tmp_path_factory.mktemp("deb")
    package = make_package(out)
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
    unit = next(root.rglob("macsecd.service")).read_text()
    assert "ExecStart=/usr/bin/macsecd" in unit
    assert set(re.findall(r"[\w/]*/bin/macsec\w+", unit)) == {
        "/usr/bin/macsecd",
        "/usr/bin/macsecctl",
    }
    for name in "alerts.yml", "dashboard.json":
        shipped = root / "usr/share/doc/macsecd/examples" / name
        assert shipped.read_text() == (ROOT / "config" / name).read_text()
    for name in PROGRAMS:
        assert str(BUILD) not in run("readelf", "--dynamic", root / "usr/bin" / name)


def test_lintian_finds_no_error(deb):
    """Debian's archive would want libmacsec and its headers in two packages of their own."""
    report = run("lintian", "--fail-on", "error", "--tag-display-limit", "0", deb)
    assert set(re.findall(r"(?m)^[EW]: macsecd: (\S+)", report)) == {
        "link-to-shared-library-in-wrong-package",
        "package-name-doesnt-match-sonames",
    }


def read_page(page):
    """Its anchors, named as GitHub names them, and the targets of its links and images."""
    anchors, targets = set(), []
    tokens = MarkdownIt().enable("table").parse(page.read_text())
    for before, token in itertools.pairwise(tokens):
        parts = token.children or []
        targets += [part.attrs["href"] for part in parts if part.type == "link_open"]
        targets += [part.attrs["src"] for part in parts if part.type == "image"]
        if before.type == "heading_open":
            title = "".join(part.content for part in parts).lower()
            name = re.sub(r"[^\w -]", "", title).replace(" ", "-")
            repeats = (f"{name}-{count}" if count else name for count in itertools.count())
            anchors.add(next(each for each in repeats if each not in anchors))
    return anchors, targets


def dead_links(folder):
    pages = {page: read_page(page) for page in folder.rglob("*.md")}
    for page, (_, targets) in pages.items():
        for target in targets:
            url = urllib.parse.urlsplit(urllib.parse.unquote(target))
            file = (page.parent / url.path).resolve() if url.path else page
            anchors = pages[file][0] if file in pages else ()
            found = file.is_relative_to(folder) and file.exists()
            if not url.scheme and not (found and (not url.fragment or url.fragment in anchors)):
                yield f"{page.name}: {target}"


def test_the_link_check_sees_each_kind_of_dead_link(tmp_path):
    dead = ["b.md", "#none", "a.md#a-title-2", "../a.md"]
    links = " ".join(f"[x]({target})" for target in [*dead, "#a-title", "a.md#a-title-1"])
    (tmp_path / "a.md").write_text(f"# A `title`!\n# A title\n{links} ![x](c.png)")
    assert list(dead_links(tmp_path)) == [f"a.md: {target}" for target in [*dead, "c.png"]]


def test_the_installed_manual_has_no_dead_link(deb):
    manual = deb.parent / "root/usr/share/doc/macsecd"
    assert {page.name for page in manual.glob("*.md")} == {
        page.name for page in ROOT.glob("docs/*.md")
    }
    dead = list(dead_links(manual.resolve()))
    assert not dead, "\n".join(dead)


def test_the_package_holds_each_of_its_files_that_the_manual_names(deb):
    root = deb.parent / "root"
    texts = [page.read_text() for page in root.rglob("*.md")]
    texts += [
        gzip.decompress(page.read_bytes()).decode() for page in root.glob("usr/share/man/*/*")
    ]
    paths = set(re.findall(r"/(usr/share/doc/macsecd/[\w/.-]*[\w/])", " ".join(texts)))
    assert paths and [path for path in paths if not (root / path).exists()] == []


def test_systemd_accepts_the_unit(installed, tmp_path):
    prefix = prefix_in(installed)
    text = (prefix / "lib/systemd/system/macsecd.service").read_text()
    unit = tmp_path / "macsecd.service"
    unit.write_text(re.sub(r"(?m)^(Exec\w+=)(?=/)", rf"\1{installed}", text))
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
