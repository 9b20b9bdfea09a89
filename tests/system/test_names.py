"""The names of links, peers and certificates stay text in everything that we write."""

import json
import re
import signal
import subprocess

from lab import BUILD, link, mirror, wait_until
from lab.mka import await_state
from lab.ports import wait_for_log
from test_metrics import ADDRESS, samples, scrape

# U+009B starts a terminal's command, like ESC [. A site file may have it, though not ESC.
NAME = 'Zü %s%n "a\\b" {x} $(y) \x9b2J'
SHOWN = NAME.replace("\x9b", "\\x9b")
CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")


def printed(*words):
    result = subprocess.run([BUILD / words[0], *words[1:]], capture_output=True, text=True)
    return result.stdout + result.stderr


def label_of(name):
    return json.dumps(name, ensure_ascii=False)  # Prometheus escapes these characters alike.


def test_a_links_and_a_peers_name(pair):
    table = link(name=NAME, send_sci=False)
    pair.configure(table, mirror(table))
    pair.a.link["rx"][0]["name"] = NAME
    pair.a.daemon["metrics"] = "{}:{}".format(*ADDRESS)
    pair.start().carry(backwards=True)
    ctl = "macsecctl", "-s", pair.a.socket
    status = pair.a.status()
    assert status["name"] == status["rx_scs"][0]["name"] == NAME
    series = "".join(samples(scrape(pair)))
    assert f"link={label_of(NAME)}" in series and f"name={label_of(NAME)}" in series

    texts = [printed(*ctl, *words) for words in (["show"], ["show", "--brief"])]
    texts += [printed(*ctl, "watch", "--count", "1", "--interval", "0.1")]
    texts += [printed("macsecctl", "export-linux", pair.a.site)]
    replies = [printed(*ctl, command, NAME) for command in ("rekey", "reset-rx", "clear")]
    replies += [printed(*ctl, "ping", NAME, "--count", "1"), printed(*ctl, "show", NAME + "!")]
    replies += [printed(*ctl, "path-mtu", NAME)]
    pair.a.link["rx"][0]["sci"] = "0200000000990001"
    pair.a.write()
    texts += [printed(*ctl, "reload", "--dry-run")]
    texts += [printed("macsecctl", "compare", pair.a.site, pair.b.site)]
    pair.a.link["clear"] = {"vdev": "net_null0"}
    texts += [pair.a.reload(check=False).stderr]
    pair.a.process.send_signal(signal.SIGHUP)
    wait_for_log(pair.a, "needs a restart")
    pair.a.links *= 2
    pair.a.write()
    texts += [printed("macsecd", "--check", "-c", pair.a.site), pair.a.log]
    assert [text for text in texts if SHOWN not in text] == []
    assert [text for text in texts + replies if CONTROL.search(text)] == []


def test_a_certificates_name(pair, authority):
    name = NAME.removesuffix(" \x9b2J")
    authority.b = authority.issue(name)
    authority.configure(pair).a.daemon["metrics"] = "{}:{}".format(*ADDRESS)
    pair.a.link["mka"]["tls"]["peer_name"] = name
    pair.start()
    await_state("secure", pair.a, pair.b)
    assert pair.a.status()["mka"]["tls"]["peer_name"] == name
    assert f"peer_name={label_of(name)}" in "".join(samples(scrape(pair)))
    assert name in pair.a.ctl("show").stdout
    wait_until(lambda: name in pair.a.log)
