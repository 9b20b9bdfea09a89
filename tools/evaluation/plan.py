"""What a run is to measure."""

import json
from dataclasses import dataclass
from typing import TypeVar

from testbed import BUILD, Failure, run

BASELINE = "none"
SOUND_KINDS = ("ieee", "extended")
T = TypeVar("T")


class Unavailable(Exception):
    """This machine cannot run an experiment. The text says why, for the report."""


@dataclass(frozen=True)
class Variant:
    """A suite that encrypts, or that only authenticates; or the unprotected baseline."""

    cipher: str
    encrypt: bool = False
    kind: str = ""

    def __str__(self) -> str:
        if self.cipher == BASELINE:
            return "unprotected"
        return self.cipher if self.encrypt else f"{self.cipher}, integrity"


UNPROTECTED = Variant(BASELINE)


@dataclass(frozen=True)
class Plan:
    variants: list[Variant]  # The baseline comes first.
    quick: bool
    sodium: str | None
    offload_devices: list[str]
    ipsec_mb: str | None = None
    wireguard_go: str | None = None

    def choose(self, full: T, quick: T) -> T:
        return quick if self.quick else full

    @property
    def protected(self) -> list[Variant]:
        return self.variants[1:]

    @property
    def sound(self) -> list[Variant]:
        """Those that encrypt, and have no known weakness."""
        return [v for v in self.variants if v.encrypt and v.kind in SOUND_KINDS]

    @property
    def defaults(self) -> list[Variant]:
        """The baseline, and each suite once: encrypting if it can."""
        return [v for v in self.variants if v.encrypt or v.kind in ("", "integrity-only")]


def list_variants(ciphers: list[str] | None) -> list[Variant]:
    """The baseline, and both modes of these suites, or of all that this CPU runs."""
    listed = json.loads(run(BUILD / "macsecctl", "ciphers", "--json"))
    kinds = {suite["name"]: suite["kind"] for suite in listed if suite["kernels"]}
    variants = [UNPROTECTED]
    for cipher in dict.fromkeys(ciphers or kinds):
        if cipher not in kinds:
            raise Failure(f'--cipher: "{cipher}" is not one of {", ".join(kinds)}')
        if kinds[cipher] != "integrity-only":
            variants.append(Variant(cipher, True, kinds[cipher]))
        variants.append(Variant(cipher, False, kinds[cipher]))
    return variants
