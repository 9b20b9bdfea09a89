"""The include checker of tools/lint accepts a sound tree, and catches each kind of breach."""

import subprocess

import pytest
from lab import ROOT

SOUND = {
    "include/macsec/secy.h": ["<stdint.h>"],
    "ciphers/kernel.h": ["<macsec/secy.h>"],
    "ciphers/gcm/suite.c": ['"ciphers/kernel.h"'],
    "src/common/log.h": [],
    "src/secy/secy.h": ["<macsec/secy.h>"],
    "src/secy/replay.h": [],
    "src/secy/tx_state.h": [],
    "src/secy/inspect.h": ["<macsec/secy.h>"],
    "src/secy/inspect.c": ['"src/secy/inspect.h"', '"src/secy/secy.h"'],
    # Only some folders must be free of cycles.
    "src/mka/one.h": ['"src/mka/two.h"'],
    "src/mka/two.h": ['"src/mka/one.h"'],
    "src/dataplane/dataplane.h": [],
    "src/dataplane/burst.h": ["<rte_mbuf.h>"],
    "src/dataplane/port/port.h": ['"src/dataplane/burst.h"'],
    "src/dataplane/harness/harness.h": [],
    "src/dataplane/harness/harness.c": ['"src/dataplane/harness/harness.h"'],
    "src/link/link.h": ['"src/dataplane/dataplane.h"', '"src/secy/inspect.h"'],
    "src/link/keys.h": [],
    "src/link/keys.c": ['"src/link/keys.h"', '"src/link/link.h"'],
    "src/bench/bench.h": ['"src/dataplane/harness/harness.h"'],
    "src/cmd/macsec-bench.c": ['"src/bench/bench.h"', '"src/dataplane/harness/harness.h"'],
    "tests/unit.h": ['"src/secy/secy.h"'],
}


def check(root, tree):
    for name, headers in tree.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text("".join(f"#include {header}\n" for header in headers))
    command = [ROOT / "tools/check_includes.py", root]
    result = subprocess.run(command, capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (1 if result.stdout else 0, "")
    return result.stdout.splitlines()


def test_a_sound_tree_passes(tmp_path):
    assert check(tmp_path, SOUND) == []


def test_a_folder_without_sources_does_not_pass(tmp_path):
    assert "no C sources" in check(tmp_path, {})[0]


@pytest.mark.parametrize(
    ("file", "header", "words"),
    [
        ("src/common/x.c", '"src/link/keys.h"', "src/common may use only the folders before it"),
        ("src/common/x.c", '"../link/keys.h"', "includes src/link/keys.h"),
        ("src/common/x.cpp", "<src/link/keys.h>", "includes src/link/keys.h"),
        ("ciphers/gcm/x.c", '"src/common/log.h"', "ciphers may use only"),
        ("src/dataplane/x.c", '"src/dataplane/port/port.h"', "src/dataplane may use only"),
        ("src/secy/x.c", '"tests/unit.h"', "src/secy may use only"),
        ("src/link/x.c", '"src/secy/secy.h"', "private to src/secy"),
        ("src/journal/x.c", '"src/secy/replay.h"', "private to src/secy"),
        ("src/mka/x.c", '"src/secy/tx_state.h"', "private to src/secy"),
        ("src/control/x.c", "<rte_eal.h>", "only src/dataplane may see DPDK"),
        ("src/link/x.c", '"src/dataplane/port/port.h"', "burst.h -> rte_mbuf.h"),
        ("src/link/x.c", '"src/dataplane/harness/harness.h"', "the harness is only for"),
        ("src/cmd/macsecd.c", '"src/bench/bench.h"', "the harness is only for"),
    ],
)
def test_a_wrong_include_is_named(tmp_path, file, header, words):
    (line,) = check(tmp_path, SOUND | {file: ["<stdio.h>", header]})
    assert line.startswith(f"{file}:2: ") and words in line


def test_the_tables_may_not_leak_through_another_header(tmp_path):
    lines = check(tmp_path, SOUND | {"src/secy/inspect.h": ['"secy.h"']})
    assert [line.split(":")[0] for line in lines] == ["src/link/keys.c", "src/link/link.h"]
    assert "src/link/link.h -> src/secy/inspect.h -> src/secy/secy.h" in lines[0]


@pytest.mark.parametrize("folder", ["src/new", "src/link/keys", "include/other", "src"])
def test_a_folder_must_be_listed(tmp_path, folder):
    (line,) = check(tmp_path, SOUND | {f"{folder}/x.c": []})
    assert line.startswith(f"{folder}: this folder has no layer")


@pytest.mark.parametrize(
    "folder", ["dataplane", "dataplane/port", "link", "status", "control", "ctl"]
)
def test_modules_may_not_form_a_cycle(tmp_path, folder):
    tree = dict(SOUND)
    for user, used in "ab", "bc", "ca", "xy", "yx":
        tree |= {f"src/{folder}/{user}.h": [], f"src/{folder}/{user}.c": [f'"{used}.h"']}
    three, two = check(tmp_path, tree)
    assert f"cycle, src/{folder}/a -> src/{folder}/b -> src/{folder}/c -> src/{folder}/a;" in three
    assert two.startswith(f"src/{folder}/x.c:1: modules form a cycle")
