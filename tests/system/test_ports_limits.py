"""A site past a limit of its ports does not start, and is told the limit and the fix."""

from lab import link


def links_on(port, count):
    """Links on this many ports, of which port(number) describes each."""
    return [link(name=f"l{i}", clear=port(i), secure=port(i + 1)) for i in range(0, count, 2)]


def null_device(number):
    return {"vdev": f"net_null{number},no-rx=1"}


def memif(number):
    return {"memif": f"{number}.sock", "role": "server"}


def refusal_of(gateway):
    assert gateway.launch().wait() == 1, gateway.log
    return gateway.log


def test_dpdk_has_32_devices_and_other_ports_do_not_count(new_gateway):
    links = [*links_on(null_device, 32), link(clear=memif(0), secure=memif(1))]
    gateway = new_gateway("a", links)
    assert len(gateway.start().stop()["ports"]) == 34
    links[-1]["clear"] = null_device(32)
    log = refusal_of(gateway)
    assert "has 33 pci, xdp, tap and vdev ports, and DPDK allows 32 Ethernet devices" in log
    assert "use iface or memif ports" in log


def test_dpdk_has_memzones_for_only_so_many_ports(new_gateway):
    log = refusal_of(new_gateway("a", links_on(memif, 1282)))
    assert "has 1282 ports, and DPDK's 2560 memzones are enough for at most 1280" in log
    assert "let links share ports by vlan" in log


def test_file_descriptors_rise_to_the_hard_limit_and_no_further(namespace, new_gateway):
    gateway = new_gateway("a", links_on(memif, 40), namespace)
    namespace.prefix += ["prlimit", "--nofile=64:367"]
    log = refusal_of(gateway)
    assert "needs 368 file descriptors and may have 367; raise `ulimit -n`" in log
    namespace.prefix[-1] = "--nofile=64:368"
    assert len(gateway.start().stop()["ports"]) == 40


def test_buffers_must_fit_in_the_available_memory(namespace, new_gateway):
    gateway = new_gateway("a", links_on(memif, 2), namespace)
    meminfo = gateway.folder / "meminfo"
    meminfo.write_text("MemTotal: 9999999 kB\nMemAvailable: 65536 kB\n")
    script = 'mount --bind "$0" /proc/meminfo && exec "$@"'
    namespace.prefix += ["unshare", "--mount", "sh", "-c", script, meminfo]
    log = refusal_of(gateway)
    assert "0.sock: its buffers need 5 MB of memory with 64 MB to spare" in log
    assert "64 MB are available; add memory" in log
    meminfo.write_text("MemAvailable: 81920 kB\n")
    gateway.start().stop()
