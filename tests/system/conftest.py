import contextlib
import os
import subprocess
from pathlib import Path

import pytest
from lab import Gateway, Namespace, Pair
from lab.certificates import Authority
from lab.hostap import Hostap

LONGEST = "service", "kernels", "link_churn", "mka_faults", "rate", "tools", "udp"


def pytest_collection_modifyitems(items):
    """The longest files go first, so that no CPU is idle while the last of them ends."""
    items.sort(key=lambda item: item.path.stem.removeprefix("test_") not in LONGEST)


@pytest.fixture
def cleanup():
    with contextlib.ExitStack() as stack:
        yield stack


@pytest.fixture
def new_namespace(cleanup):
    if os.geteuid() != 0:
        pytest.skip("network namespaces need root")
    return lambda: cleanup.enter_context(contextlib.closing(Namespace()))


@pytest.fixture
def namespace(new_namespace):
    return new_namespace()


@pytest.fixture
def new_gateway(tmp_path, cleanup):
    """Makes a Gateway that is killed when the test ends."""

    def make(name, links, namespace=None, **daemon):
        gateway = Gateway(tmp_path / name, links, namespace, **daemon)
        cleanup.callback(gateway.kill)
        return gateway

    return make


@pytest.fixture
def pair(tmp_path, namespace, cleanup):
    return cleanup.enter_context(contextlib.closing(Pair(tmp_path, namespace)))


@pytest.fixture
def authority(tmp_path):
    return Authority(tmp_path)


@pytest.fixture
def hostap(pair, authority, cleanup):
    return Hostap(pair, authority, cleanup)


@pytest.fixture(scope="session")
def shim(tmp_path_factory):
    library = tmp_path_factory.mktemp("shim") / "shim.so"
    sources = [Path(__file__).with_name(name) for name in ("fault_shim.c", "heap_meter.c")]
    subprocess.run(["cc", "-D_GNU_SOURCE", "-shared", "-fPIC", "-o", library, *sources], check=True)
    return library
