"""macsecd on emulated PCI NICs in a guest, with hugepages and real drivers, as on bare metal.

host_a  lan-tap === [macsecd in the guest] === wan-tap [B] b-lan === b-host  host_b
"""

import contextlib
import json
import os

import pytest
from guest import Guest
from lab import BUILD, Namespace, Pair, link
from lab.gateway import wait_until
from lab.ports import carry_both_ways, wait_for_pair

MTU = 9000
VIRTIO, E1000 = 0, 1  # the NICs' numbers
TAPS = ["virtio-tap", "e1000-tap"]
# Stands in for systemd: a line in /run/notices for each message.
LISTENER = """
import socket
listener = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
listener.bind("/run/notify")
while True:
    print(listener.recv(999).decode(), flush=True)
"""


class Machine:
    """Gateway A of `pair`, whose files the guest shares."""

    def __init__(self, guest, pair):
        self.guest, self.pair, self.folder = guest, pair, pair.a.folder
        guest.keep_few_drivers()
        pair.a.daemon = {"state_dir": "/run/state", "control": "/run/control", "idle": "sleep"}

    def bind(self, nic, driver):
        device = f"/sys/bus/pci/devices/{Guest.pci(nic)}"
        self.guest.run(f"""
            modprobe {driver}
            echo {driver} > {device}/driver_override
            [ ! -e {device}/driver ] || echo {Guest.pci(nic)} > {device}/driver/unbind
            echo {Guest.pci(nic)} > /sys/bus/pci/drivers_probe""")

    def configure(self, clear, secure, descriptors=None, **settings):
        self.pair.configure(link(mtu=MTU, kernel="openssl", **settings))
        self.pair.a.link.update(clear={"pci": clear}, secure={"pci": secure})
        if descriptors:
            self.pair.a.link["secure"]["descriptors"] = descriptors
        self.pair.a.write()
        self.guest.run(f"cat > /run/site.toml <<'END'\n{self.pair.a.site.read_text()}\nEND")

    def refusal(self):
        status, output = self.guest.attempt(f"timeout 100 {BUILD}/macsecd -c /run/site.toml")
        assert status == 1, output
        return output

    def start(self):
        self.guest.run(f"""
            : > /run/log
            [ ! -S /run/notify ] || export NOTIFY_SOCKET=/run/notify
            (set +e; {BUILD}/macsecd -c /run/site.toml & echo $! > /run/pid; wait $!
             echo "exit $?") > /run/log 2>&1 &
            until grep -q 'is running' /run/log; do
                if grep -q '^exit' /run/log; then cat /run/log; exit 1; fi
                sleep 0.5
            done""")

    def show(self):
        return json.loads(self.guest.run(f"{BUILD}/macsecctl -s /run/control show --json"))

    def carriers(self):
        return {port["name"]: port["carrier"] for port in self.show()["ports"]}

    def log(self):
        return self.guest.run("cat /run/log")

    def wait_for_log(self, text):
        wait_until(lambda: text in self.log(), what=f"{text!r} in the log")

    def times_fed(self):
        return self.guest.run("cat /run/notices").count("WATCHDOG=1")

    def stop(self):
        return self.guest.run("""
            kill $(cat /run/pid) || true
            until grep -q '^exit' /run/log; do sleep 0.5; done
            cat /run/log""")


@pytest.fixture(scope="module")
def machine(tmp_path_factory):
    if os.geteuid() != 0:
        pytest.skip("network namespaces need root")
    with contextlib.ExitStack() as stack:
        namespace = stack.enter_context(contextlib.closing(Namespace()))
        pair = Pair(tmp_path_factory.mktemp("pci"), namespace)
        stack.callback(pair.close)
        for tap in TAPS:
            namespace.ip(f"tuntap add {tap} mode tap", f"link set {tap} mtu {MTU + 40} up")
        namespace.ip(f"link set b-lan mtu {MTU}", f"link set b-host mtu {MTU}")
        pair.host_a = namespace.wire(TAPS[VIRTIO])
        nics = [f"{TAPS[VIRTIO]}:virtio-net-pci", f"{TAPS[E1000]}:e1000"]
        guest = Guest(nics, prefix=namespace.prefix, cpus=1, mib=1024, iommu=True)
        yield Machine(stack.enter_context(guest), pair)


def test_an_absent_device_is_named(machine):
    machine.configure(Guest.pci(9), Guest.pci(10))
    assert f"there is no PCI device {Guest.pci(9)}" in machine.refusal()


def test_the_advice_leads_to_traffic_through_virtio_and_e1000(machine):
    """One story, because each start costs an emulated guest many seconds."""
    pair = machine.pair
    machine.bind(VIRTIO, "vfio-pci")
    machine.configure(Guest.pci(VIRTIO), Guest.pci(E1000))
    message = machine.refusal()
    assert f"{Guest.pci(E1000)} is bound to e1000" in message
    machine.guest.run(message.partition("bind it with: ")[2])

    message = machine.refusal()
    assert "hugepages, and 0 MB are free" in message
    machine.guest.run(message.partition("reserve them with: ")[2])

    pair.b.link["secure"] = {"iface": TAPS[E1000]}
    pair.b.start()
    machine.start()
    wait_for_pair(pair)
    carry_both_ways(pair, 60, count=1200)  # more than once round the queues
    carry_both_ways(pair, 1514, MTU + 14, count=20)
    ports = machine.show()["ports"]
    assert all(port["carrier"] and port["rx_frames"] > 1240 for port in ports)
    assert not any(port["rx_errors"] or port["tx_errors"] for port in ports)

    carrier = {"encapsulate": True, "carrier_mtu": 1500, "rate": "100M"}
    machine.configure(Guest.pci(VIRTIO), Guest.pci(E1000), **carrier)
    machine.guest.run(f"{BUILD}/macsecctl -s /run/control reload")
    pair.b.link["secure"] = {"iface": TAPS[E1000]}
    pair.b.reload()
    carry_both_ways(pair, 60, MTU + 14, count=10)
    assert machine.show()["links"][0]["encapsulation"]["counters"]["out-preempt-fragments"] >= 70
    log = machine.stop()
    assert "exit 0" in log and "usable MTU" not in log
    assert "with CAP_DAC_OVERRIDE CAP_DAC_READ_SEARCH CAP_NET_ADMIN CAP_NET_RAW\n" in log


def test_a_nic_takes_arguments_loses_its_link_and_is_unplugged(machine):
    """Another story of one start."""
    pair, guest = machine.pair, machine.guest
    clear, secure = f"pci {Guest.pci(VIRTIO)}", f"pci {Guest.pci(E1000)}"
    machine.bind(VIRTIO, "vfio-pci")
    machine.bind(E1000, "vfio-pci")
    guest.run(f"""
        echo 160 > /sys/kernel/mm/hugepages/hugepages-2048kB/nr_hugepages
        /usr/bin/python3 -ISc '{LISTENER}' > /run/notices 2>&1 &
        until [ -S /run/notify ]; do sleep 0.2; done""")
    pair.a.daemon["eal"] = ["--log-level=pmd.net.virtio.init:debug", "--iova-mode=pa"]
    machine.configure(
        f"{Guest.pci(VIRTIO)},speed=25000", Guest.pci(E1000), 4096, link_loss_forwarding=True
    )
    pair.b.kill()
    pair.b.link.update(secure={"iface": TAPS[E1000]}, link_loss_forwarding=False)
    pair.b.start()
    machine.start()
    machine.wait_for_log("link speed = 25000")
    assert "CAP_NET_RAW CAP_SYS_ADMIN\n" in machine.log(), "physical addresses need it"
    wait_for_pair(pair)
    assert machine.carriers() == {clear: True, secure: True}

    # DPDK's virtio driver cannot take its link down, and the log must not pretend otherwise.
    refusal = f"{clear}: link-loss forwarding cannot change the state"
    refusals = machine.log().count(refusal)
    guest.set_cable(E1000, False)
    wait_until(lambda: machine.log().count(refusal) > refusals, what="a forwarded loss of link")
    assert machine.carriers() == {clear: True, secure: False}
    guest.set_cable(E1000, True)
    wait_for_pair(pair)
    assert machine.carriers() == {clear: True, secure: True}

    # As for a card in a hot-plug slot, Linux waits here until the daemon lets go of the device.
    wait_until(machine.times_fed, what="a fed watchdog")
    guest.run(f"echo 1 > /sys/bus/pci/devices/{Guest.pci(E1000)}/remove")
    machine.wait_for_log(f"{secure} has been removed")
    machine.wait_for_log("watchdog is no longer fed")
    fed = machine.times_fed()
    guest.run("sleep 2")  # four of the watchdog's periods
    assert machine.carriers() == {clear: True, secure: False}
    assert machine.times_fed() == fed
    assert "port_removed" in [each["code"] for each in machine.show()["diagnoses"]]
    assert "exit 0" in machine.stop()
    guest.run("echo 1 > /sys/bus/pci/rescan")
