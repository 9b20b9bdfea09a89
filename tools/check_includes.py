#!/usr/bin/python3
"""Checks that the #include lines of a source tree keep to its layers.

Usage: check_includes.py [ROOT]. Prints a line for each breach, and exits 1 if there is one.
"""

import graphlib
import itertools
import os
import re
import sys
from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

# Each folder may include only itself and those before it.
LAYERS = [
    "include/macsec",
    "ciphers",
    "src/common",
    "src/secy",
    "src/privacy",
    "src/journal",
    "src/mka",
    "src/eap",
    "src/probe",
    "src/config",
    "src/dataplane",
    "src/dataplane/port",
    "src/dataplane/cryptodev",
    "src/dataplane/eal",
    "src/dataplane/harness",
    "src/link",
    "src/status",
    "src/control",
    "src/ctl",
    "src/bench",
    "src/cmd",
]
SECY_TABLES = {f"src/secy/{name}.h" for name in ("secy", "replay", "tx_state")}
WITHOUT_CYCLES = ("src/dataplane/", "src/link/", "src/status/", "src/control/", "src/ctl/")

ROOT = Path(__file__).resolve().parents[1]
INCLUDE = re.compile(r'\s*#\s*include\s*([<"])([^>"]+)[>"]')


@dataclass(frozen=True)
class Include:
    file: str
    line: int
    header: str  # From the root if it is ours; otherwise as written.

    def breach(self, text: str) -> str:
        return f"{self.file}:{self.line}: {text}"


Tree = dict[str, list[Include]]


@dataclass(frozen=True)
class Fence:
    """Headers that only some files may include, even through other headers."""

    guards: Callable[[str], bool]
    admits: Callable[[str], bool]
    fix: str


FENCES = [
    Fence(
        guards=lambda header: header in SECY_TABLES,
        admits=lambda file: file.startswith("src/secy/") or not file.startswith("src/"),
        fix="the SecY's tables are private to src/secy; ask it through a function",
    ),
    Fence(
        guards=lambda header: PurePosixPath(header).name.startswith("rte_"),
        admits=lambda file: file.startswith("src/dataplane/"),
        fix="only src/dataplane may see DPDK; keep it out of the headers that others include",
    ),
    Fence(
        guards=lambda header: header.startswith("src/dataplane/harness/"),
        admits=lambda file: (
            file.startswith(("src/dataplane/harness/", "src/bench/"))
            or file == "src/cmd/macsec-bench.c"
        ),
        fix="the harness is only for src/bench and src/cmd/macsec-bench.c; move this code there",
    ),
]


def read_includes(root: Path, file: str) -> Iterator[Include]:
    for number, line in enumerate((root / file).read_text("utf-8").split("\n"), 1):
        if match := INCLUDE.match(line):
            bracket, name = match.groups()
            # Where the compiler looks, in its order.
            folders = ([os.path.dirname(file)] if bracket == '"' else []) + ["include", ""]
            paths = (os.path.normpath(os.path.join(folder, name)) for folder in folders)
            yield Include(file, number, next((p for p in paths if (root / p).is_file()), name))


def read_tree(root: Path) -> Tree:
    files = sorted(
        str(path.relative_to(root))
        for top in ("include", "ciphers", "src")
        for path in (root / top).rglob("*")
        if path.suffix in (".c", ".h", ".cpp")
    )
    return {file: list(read_includes(root, file)) for file in files}


def folder_of(file: str) -> str:
    """The folders of the single ciphers count as part of ciphers."""
    return "ciphers" if file.startswith("ciphers/") else os.path.dirname(file)


def layer_breaches(root: Path, tree: Tree) -> Iterator[str]:
    for folder in sorted({folder_of(file) for file in tree} - set(LAYERS)):
        yield f"{folder}: this folder has no layer; add it to LAYERS in tools/check_includes.py"
    for include in itertools.chain(*tree.values()):
        own, other = folder_of(include.file), folder_of(include.header)
        is_ours = (root / include.header).is_file()
        if is_ours and own in LAYERS and other not in LAYERS[: LAYERS.index(own) + 1]:
            yield include.breach(
                f"includes {include.header}, but {own} may use only the folders before it; "
                "move what both need to an earlier folder"
            )


def chains_to(tree: Tree, guards: Callable[[str], bool]) -> dict[str, list[str]]:
    """For each header that is or leads to a guarded one, the shortest chain of includes there."""
    users = defaultdict(list)
    for include in itertools.chain(*tree.values()):
        users[include.header].append(include.file)
    chains = {header: [header] for header in users if guards(header)}
    queue = deque(chains)
    while queue:
        header = queue.popleft()
        for user in users[header]:
            if user not in chains:
                chains[user] = [user, *chains[header]]
                queue.append(user)
    return chains


def fence_breaches(tree: Tree, fence: Fence) -> Iterator[str]:
    chains = chains_to(tree, fence.guards)
    for include in itertools.chain(*tree.values()):
        if include.header in chains and not fence.admits(include.file):
            yield include.breach(f"includes {' -> '.join(chains[include.header])}, but {fence.fix}")


def module_of(file: str) -> str:
    """A .c file and the .h of the same name are one module."""
    return os.path.splitext(file)[0]


def cycle_breaches(tree: Tree) -> Iterator[str]:
    uses: dict[str, dict[str, Include]] = defaultdict(dict)
    for include in itertools.chain(*tree.values()):
        user, used = module_of(include.file), module_of(include.header)
        if user != used and user.startswith(WITHOUT_CYCLES) and used.startswith(WITHOUT_CYCLES):
            uses[user].setdefault(used, include)
    # graphlib names one cycle at a time, so cut each to find the next.
    while True:
        try:
            graphlib.TopologicalSorter(uses).prepare()
            return
        except graphlib.CycleError as error:
            cycle = error.args[1][::-1]
            include = uses[cycle[0]].pop(cycle[1])
            yield include.breach(
                f"modules form a cycle, {' -> '.join(cycle)}; move what they share to another"
            )


def breaches(root: Path) -> Iterator[str]:
    tree = read_tree(root)
    if not tree:
        yield f"{root}: there are no C sources here; name the top of the source tree"
    yield from layer_breaches(root, tree)
    for fence in FENCES:
        yield from fence_breaches(tree, fence)
    yield from cycle_breaches(tree)


def main() -> int:
    found = list(breaches(Path(sys.argv[1]) if len(sys.argv) > 1 else ROOT))
    for line in found:
        print(line)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
