"""A key in use is only in locked memory. A retired one is nowhere, not even in a register."""

import json
import signal
import subprocess

import pytest
from lab import BUILD, SCI_A, SCI_B, link, mirror, numbered, sa, wait_until
from lab.certificates import failure_of, handshakes_of, tls_settings
from lab.memory import memory_of, pages_of, registers_of
from lab.mka import await_state, cak, configure_mka, distributed_sak
from model.kdf import derive
from model.xsalsa20 import hsalsa20


def every_kernel():
    listing = subprocess.run([BUILD / "macsecctl", "ciphers", "--json"], capture_output=True)
    return [(s["name"], kernel) for s in json.loads(listing.stdout) for kernel in s["kernels"]]


def forms_of(key):
    """Whole, as text, and as kernels spread it: each word across lanes, and under HMAC's pads."""
    forms = {key[at : at + 8] for at in range(0, len(key), 8)} | {key.hex().encode()[:16]}
    forms |= {form[::-1] for form in forms} | {
        bytes(b ^ pad for b in key[:8]) for pad in b"\x36\x5c"
    }
    return forms | {key[at : at + 4] * 2 for at in range(0, len(key), 4)}


def found_in(data, forms):
    return [form.hex() for form in forms if form in data]


def check_only_locked(gateway, forms, known=frozenset()):
    locked, unlocked = memory_of(gateway.process.pid, known)
    assert found_in(locked, forms), "the search is blind"
    assert found_in(unlocked, forms) == []


def await_gone(gateway, forms, known=frozenset()):
    def gone():
        pid = gateway.process.pid
        return not found_in(b"".join([*memory_of(pid, known), registers_of(pid)]), forms)

    wait_until(gone, 10, "the absence of old keys")


def carry_bursts(pair):
    """Wide kernels run only on frames that arrive together."""
    frames = [numbered(i, length) for i, length in enumerate([60] * 16 + [1514, 590, 200] * 5)]
    for source, sink in (pair.host_a, pair.host_b), (pair.host_b, pair.host_a):
        pair.a.process.send_signal(signal.SIGSTOP)
        source.send(*frames)
        pair.a.process.send_signal(signal.SIGCONT)
        assert sink.receive(len(frames)) == frames


def keyed(cipher, kernel, label):
    table = link(cipher, kernel=kernel)
    table["tx"]["sa"] = [sa(f"{label} out", cipher, ssci=1)]
    table["rx"][0]["sa"] = [sa(f"{label} in", cipher, ssci=2)]
    return table


def forms_in(table):
    forms = set()
    for channel, sci in (table["tx"], SCI_A), (table["rx"][0], SCI_B):
        key = bytes.fromhex(channel["sa"][0]["key"])
        forms |= forms_of(key)
        if table["cipher"] == "xsalsa20-poly1305":  # Its subkey serves for the whole SA.
            forms |= forms_of(hsalsa20(key, bytes.fromhex(sci) + bytes(8)))
    return forms


def test_static_keys_under_every_kernel(pair):
    pair.a.daemon["workers"] = [0, 1]
    pair.start()
    for number, (cipher, kernel) in enumerate(every_kernel()):
        print(cipher, kernel)
        before = pages_of(pair.a.process.pid)
        table = keyed(cipher, kernel, number)
        pair.configure(table, mirror(table))
        pair.a.reload(), pair.b.reload()
        carry_bursts(pair)
        check_only_locked(pair.a, forms_in(table), before)
        pair.configure(keyed(cipher, kernel, f"after {number}")).a.reload()
        await_gone(pair.a, forms_in(table), before)


def test_static_keys_from_the_start(pair):
    table = keyed("gcm-aes-xpn-256", "auto", "first")
    pair.configure(table).start()
    carry_bursts(pair)
    check_only_locked(pair.a, forms_in(table))
    pair.configure(keyed("gcm-aes-xpn-256", "auto", "next")).a.reload()
    await_gone(pair.a, forms_in(table))


def test_a_key_in_a_file_that_was_refused(pair):
    pair.start()
    pair.configure(keyed("gcm-aes-128", "no such kernel", "refused"))
    assert pair.a.reload(check=False).returncode == 2
    await_gone(pair.a, forms_in(pair.a.link))


@pytest.mark.parametrize("role", ["a", "b"], ids=["key server", "member"])
def test_a_cak_and_all_that_came_from_it(pair, role):
    old, gateway = cak("old", 256), getattr(pair, role)
    configure_mka(pair, cipher="gcm-aes-256", mka={"key": [old]}).start()
    await_state("secure", pair.a, pair.b)
    carry_bursts(pair)
    secret, name = bytes.fromhex(old["cak"]), bytes.fromhex(old["ckn"])
    ick, kek = derive(secret, name)
    sak = distributed_sak(pair.from_a.drain(), old)[-1]
    forms = set().union(*map(forms_of, [secret, ick, kek, sak]))
    check_only_locked(gateway, forms)
    configure_mka(pair, cipher="gcm-aes-256", mka={"key": [cak("new", 256)]})
    pair.a.reload(), pair.b.reload()
    await_gone(gateway, forms)


@pytest.mark.parametrize("program", ["hostapd", "wpa_supplicant"])
def test_an_msk_is_never_kept_and_what_came_from_it_goes_with_its_cak(pair, hostap, program):
    hostap.start(program, "1.3", cak_bytes=32)
    msk, secret, name = hostap.keys(32)
    derived = set().union(*map(forms_of, derive(secret, name)))
    check_only_locked(pair.a, derived)
    await_gone(pair.a, forms_of(msk) | forms_of(secret))
    wait_until(lambda: failure_of(pair.a) == "cak_unused")  # These programs run no MKA here.
    await_gone(pair.a, derived)


def test_a_private_key(pair, authority):
    scalar = authority.a.key.private_numbers().private_value.to_bytes(32)
    text = authority.a.key_bytes().split(b"\n")[1:3]
    forms = forms_of(scalar) | {text[0][-16:], text[1][:16]}
    authority.start(pair)
    check_only_locked(pair.a, forms)
    assert text[1].decode() not in pair.a.log + json.dumps(pair.a.show())
    tls_settings(pair.a).update(authority.issue("a.example").settings)
    pair.a.reload()
    wait_until(lambda: handshakes_of(pair.a) == 2)
    await_gone(pair.a, forms)
