"""The .deb of this build, and that of an older commit to upgrade from."""

import fcntl
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from lab import BUILD, ROOT

FIRST_RELEASE = "3de6455"


def run(*command, **options):
    """Returns the output and errors of a command that must succeed."""
    if not shutil.which(command[0]):
        pytest.skip(f"{command[0]} is missing: run tools/setup test")
    result = subprocess.run(command, capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout + result.stderr


def make_package(out, source=ROOT, build=BUILD):
    run("dpkg-shlibdeps", "--version")
    run(source / "tools/package", "--from", build, "--out", out)
    (package,) = out.glob("macsecd_*.deb")
    return package


def package_of_commit(commit):
    """Builds it once for each version of DPDK, and keeps it. None without git's history."""
    lookup = ["git", "-C", ROOT, "cat-file", "-e", commit]
    if not shutil.which("git") or subprocess.run(lookup, capture_output=True).returncode:
        return None
    dpdk = run("pkg-config", "--modversion", "libdpdk").strip()
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "macsecd"
    cache.mkdir(parents=True, exist_ok=True)
    kept = cache / f"{commit}-dpdk-{dpdk}.deb"
    with open(cache / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not kept.exists():
            with tempfile.TemporaryDirectory(dir=cache) as folder:
                _build_commit(commit, Path(folder)).rename(kept)
    return kept


def _build_commit(commit, source):
    build = source / "build"
    run("git", "-C", ROOT, "archive", "--output", source / "source.tar", commit)
    run("tar", "-xf", "source.tar", cwd=source)
    run("meson", "setup", "-Dtests=disabled", "-Ddebug=false", "-Doptimization=1", build, source)
    run("ninja", "-C", build)
    return make_package(build, source, build)
