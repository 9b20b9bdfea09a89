"""The command line of tools/evaluate."""

import argparse
import signal
import sys
from pathlib import Path
from types import FrameType

from testbed import Failure

from .experiments import EXPERIMENTS, run_experiments
from .plan import Plan, list_variants

SOFTWARE_DEVICES = ["crypto_aesni_gcm", "crypto_openssl"]
ENDING_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="tools/evaluate",
        description="Measures every suite on this machine, and writes DIR/report.html.",
        epilog=f"The experiments are {', '.join(EXPERIMENTS)}. See docs/evaluation.md.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("--out", default="results", type=Path, metavar="DIR", help="for the report (%(default)s)")
    add("--quick", action="store_true", help="take short samples: rough, in about 4 minutes")
    add("--only", metavar="LIST", type=_commas, help="run just these experiments")
    add("--cipher", metavar="LIST", type=_commas, help="measure just these suites")
    add("--sodium", metavar="PATH", help="a newer libsodium, to compare AEGIS with")
    add("--ipsec-mb", metavar="PATH", help="a newer intel-ipsec-mb, to compare AES-GCM with")
    add("--wireguard-go", metavar="PATH", help="a newer wireguard-go than the system's")
    add("--offload", metavar="DEVICE", action="append", help="a crypto device; may be repeated")
    add("--report-only", action="store_true", help="measure nothing: draw DIR's CSV files again")
    return parser


def _commas(text: str) -> list[str]:
    return text.split(",")


def _check(args: argparse.Namespace) -> None:
    for name in args.only or []:
        if name not in EXPERIMENTS:
            raise Failure(f'--only: "{name}" is not one of {", ".join(EXPERIMENTS)}')
    peers = {"sodium": args.sodium, "ipsec-mb": args.ipsec_mb, "wireguard-go": args.wireguard_go}
    for option, path in peers.items():
        if path and not Path(path).is_file():
            raise Failure(f"--{option}: {path} is not a file")
    if args.report_only and any(
        (args.quick, args.only, args.cipher, args.offload, *peers.values())
    ):
        raise Failure("--report-only measures nothing, so it takes --out alone")
    if args.report_only and not any(args.out.glob("*.csv")):
        raise Failure(f"--report-only: {args.out} has no CSV files")


def _unwind(number: int, _frame: FrameType | None) -> None:
    raise SystemExit(128 + number)


def _measure(plan: Plan, folder: Path, only: list[str] | None) -> int:
    """Returns the exit status. A signal ends the measuring, and leaves the report to be written."""
    for number in ENDING_SIGNALS:
        signal.signal(number, _unwind)
    try:
        names = [name for name in EXPERIMENTS if not only or name in only]
        return 0 if run_experiments(plan, folder, names) else 1
    except SystemExit as ending:
        return ending.code if isinstance(ending.code, int) else 1
    finally:
        # timeout(1) signals twice, and the report takes only seconds.
        for number in ENDING_SIGNALS:
            signal.signal(number, signal.SIG_IGN)


def main() -> int:
    parser = _parser()
    args, plan = parser.parse_args(), None
    try:
        _check(args)
        if not args.report_only:
            devices = args.offload or SOFTWARE_DEVICES
            sodium, ipsec_mb, wireguard_go = (
                path and str(Path(path).resolve())
                for path in (args.sodium, args.ipsec_mb, args.wireguard_go)
            )
            variants = list_variants(args.cipher)
            plan = Plan(variants, args.quick, sodium, devices, ipsec_mb, wireguard_go)
            args.out.mkdir(parents=True, exist_ok=True)
    except (Failure, OSError) as error:
        parser.error(str(error))
    from .report import write_report  # Not at the top: matplotlib takes a second to load.

    try:
        status = _measure(plan, args.out, args.only) if plan else 0
        problems = write_report(args.out)
    except (Failure, OSError) as error:
        sys.exit(f"tools/evaluate: {error}")
    for problem in problems:
        print(f"tools/evaluate: {problem}", file=sys.stderr)
    print(args.out / "report.html")
    return status or int(bool(problems))


if __name__ == "__main__":
    sys.exit(main())
