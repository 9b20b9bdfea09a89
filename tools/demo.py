"""Carries ping and TCP through two macsecd gateways, in network namespaces that end with it."""

import argparse
import os
import sys

from testbed import ADDRESS_A, ADDRESS_B, UDP_ADDRESS_A, Failure, Gateway, Testbed, open_testbed

MESSAGE = b"Only the two LANs should be able to read this line."
FAULTS = ("InPktsNotValid", "InPktsBadTag", "InPktsNoTag", "InPktsLate", "OutPktsTooLong")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="tools/demo", description=__doc__)
    parser.add_argument("--cipher", metavar="NAME", help="one that `macsecctl ciphers` lists")
    parser.add_argument("--kernel", metavar="NAME", default="auto", help="its implementation")
    parser.add_argument("--mka", action="store_true", help="agree keys, rather than share them")
    parser.add_argument("--certificates", action="store_true", help="agree keys after EAP-TLS")
    parser.add_argument("--encapsulate", action="store_true", help="cross a carrier of MTU 1500")
    parser.add_argument("--udp", action="store_true", help="cross a carrier that only routes IP")
    parser.add_argument("--rate", metavar="RATE", help="keep to this many bit/s, such as 100M")
    parser.add_argument("--seconds", metavar="N", type=int, default=3, help="of TCP (default: 3)")
    arguments = parser.parse_args()
    if not 1 <= arguments.seconds <= 86400:
        parser.error("--seconds must be from 1 to 86400")
    return arguments


def section(title: str, body: str) -> None:
    print(f"\n{title}", *(f"  {line}" for line in body.splitlines()), sep="\n", flush=True)


def hexdump(frame: bytes) -> str:
    lines = []
    for offset in range(0, len(frame), 16):
        row = frame[offset : offset + 16]
        text = "".join(chr(byte) if 32 <= byte < 127 else "." for byte in row)
        lines.append(f"{offset:04x}  {row.hex(' '):47}  {text}")
    return "\n".join(lines)


def show_one_frame(bed: Testbed, encrypted: bool) -> None:
    clear, protected = bed.trace(MESSAGE)
    section(f"One frame, as the LAN sees it ({len(clear)} bytes)", hexdump(clear))
    form = "encrypted" if encrypted else "readable, since this cipher only authenticates"
    section(f"The same on the wire ({len(protected)} bytes): {form}", hexdump(protected))
    if (MESSAGE in protected) == encrypted:
        raise Failure("the frame on the wire is not protected as it should be")


def show_counters(gateway: Gateway) -> None:
    counters = gateway.link()["counters"]
    lines = (f"{name:22}{count:>15,}" for name, count in counters.items() if count)
    section(f"Counters of gateway {gateway.name.upper()}", "\n".join(lines))
    if faults := [name for name in FAULTS if counters[name]]:
        raise Failure(f"gateway {gateway.name.upper()} counted {', '.join(faults)}")


def demonstrate(bed: Testbed, arguments: argparse.Namespace) -> None:
    # Left to the scheduler, the two workers wake each other onto one CPU.
    cpus = sorted(os.sched_getaffinity(0))
    options = ["--encapsulate"] if arguments.encapsulate or arguments.udp else []
    if options:
        bed.narrow_carrier(routed=arguments.udp)
    if arguments.udp:
        options += ["--secure", f"udp={UDP_ADDRESS_A}:4789"]
    if arguments.certificates:
        options.append("--certificates")
    bed.start(
        arguments.cipher,
        mka=arguments.mka,
        options=options,
        link={"kernel": arguments.kernel} | ({"rate": arguments.rate} if arguments.rate else {}),
        daemon_a={"workers": cpus[:1]},
        daemon_b={"workers": cpus[-1:]},
    )
    link = bed.a.link()
    keys = "keys agreed by MKA" if "mka" in link else "static keys"
    print(f"host A ({ADDRESS_A}) -- gateway A == MACsec == gateway B -- host B ({ADDRESS_B})")
    print(f"{link['cipher']} on the {link['kernel']} kernel, with {keys}")
    if tls := link.get("mka", {}).get("tls"):
        print(
            f"{tls['name']} has checked the certificate of {tls['peer_name']}, "
            f"in TLS {tls['version']} with {tls['group']}"
        )
    if link["encapsulate"]:
        print(f"Frames cross inside MPPDUs, {'in VXLAN ' * arguments.udp}over an MTU of 1500")
    section("Ping", bed.ping())
    show_one_frame(bed, link["encrypt"])
    transfer = bed.tcp(arguments.seconds)
    section(
        f"TCP throughput (iperf3, {arguments.seconds} s)",
        f"{transfer.bits_per_second / 1e9:.2f} Gbit/s, {transfer.retransmits} retransmits",
    )
    if transfer.bits_per_second == 0:
        raise Failure("TCP carried nothing")
    show_counters(bed.a)
    show_counters(bed.b)
    bed.stop()


def main() -> int:
    arguments = parse_arguments()
    try:
        with open_testbed() as bed:
            demonstrate(bed, arguments)
    except Failure as failure:
        print(f"tools/demo: {failure}", file=sys.stderr)
        return 1
    print("\nThe demo passed.")
    return 0


if __name__ == "__main__":
    sys.exit(main())
