"""The commands of macsecctl that talk to a daemon, against a stand-in with scripted replies."""

import json
import os
import shlex
import socket
import socketserver
import subprocess
import threading

import pytest
from lab import BUILD, ROOT


class StandIn(socketserver.UnixStreamServer):
    """Keeps each request, and answers with the next of its replies."""

    class Handler(socketserver.StreamRequestHandler):
        def handle(self):
            self.server.requests.append(json.loads(self.rfile.readline()))
            self.wfile.write(json.dumps(self.server.replies.pop(0)).encode() + b"\n")

    def __init__(self, folder):
        super().__init__(str(folder / "s"), self.Handler)
        self.folder, self.requests, self.replies = folder, [], []

    def run(self, words, *replies, status=0):
        self.requests, self.replies = [], list(replies)
        command = [BUILD.resolve() / "macsecctl", *shlex.split(words)]
        result = subprocess.run(command, cwd=self.folder, capture_output=True, text=True)
        assert (result.returncode, self.replies) == (status, []), result.stderr
        return result


@pytest.fixture
def daemon(tmp_path_factory):
    # A socket's path must be short.
    with StandIn(tmp_path_factory.mktemp("ctl")) as server:
        thread = threading.Thread(target=server.serve_forever, args=[0.01])
        thread.start()
        yield server
        server.shutdown()
        thread.join()


def link(name, out=(0, 0), into=(0, 0), **fields):
    totals = {
        direction: {"forwarded": forwarded, "dropped": dropped, "octets": 113 * forwarded}
        for direction, (forwarded, dropped) in {"out": out, "in": into}.items()
    }
    return {"name": name, "secure": True, "cipher": "gcm-aes-128", "totals": totals} | fields


def status(*links, uptime=1):
    document = {"uptime_seconds": uptime, "workers": 1, "links": list(links)}
    return {"exit": 0, "status": document | {"ports": [{"name": "iface lan0"}]}}


@pytest.mark.parametrize(
    ("words", "sent"),
    [
        ("-s s show", {}),
        ("show -s s --json", {}),
        ("show --socket=s wan", {"link": "wan"}),
        ("show --brief 'a \"b\"' --socket s", {"link": 'a "b"'}),
        ("-ss show --json -- -odd", {"link": "-odd"}),
        ("-s s reload", {}),
        ("-s s reload --json", {}),
        ("-s s reload --now", {"now": True}),
        ("-s s reload --dry-run", {"dry_run": True}),
        ("-s s reload --now --dry-run", {"now": True, "dry_run": True}),
        ("rekey wan -s s", {"link": "wan"}),
        ("-s s rekey -odd", {"link": "-odd"}),
        ("-s s rekey -west", {"link": "-west"}),
        ("-s s rekey --json", {"link": "--json"}),
        ("-s s rekey --", {"link": "--"}),
        ("-s s rekey -- -sea", {"link": "-sea"}),
        ("-s s reset-rx -- --help", {"link": "--help"}),
    ],
)
def test_the_request_for_a_command_line(daemon, words, sent):
    result = daemon.run(words, {"exit": 0})
    (command,) = {"show", "reload", "rekey", "reset-rx"} & set(words.split())
    assert (daemon.requests, result.stderr) == ([{"command": command} | sent], "")


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("show --brief --json", "choose one"),
        ("show a b", "too many arguments"),
        ("show -odd", "put -- before"),
        ("show --now", "--now is not an option of show"),
        ("reload site.toml", "takes no arguments"),
        ("reload --dry-run=no", "--dry-run takes no value"),
        ("watch --count", "--count needs a value"),
        ("watch --count 0", "--count needs a number"),
        ("watch --interval nan", "--interval needs a number"),
        ("rekey", "LINK is missing"),
        ("reset-rx a b", "too many arguments"),
    ],
)
def test_a_usage_error_gives_the_cause_and_the_form(daemon, words, cause):
    result = daemon.run(f"-s s {words}", status=2)
    first, usage = result.stderr.splitlines()
    assert (daemon.requests, result.stdout) == ([], "")
    assert cause in first and usage.startswith(f"usage: macsecctl {words.split()[0]} ")


@pytest.mark.parametrize("form", ["", "--brief", "--json"])
def test_show_passes_on_a_refusal(daemon, form):
    result = daemon.run(f"-s s show none {form}", {"exit": 2, "err": "no such link\n"}, status=2)
    assert (result.stdout, result.stderr) == ("", "no such link\n")


def test_show_names_peers(daemon):
    reply = status(link("wan", rx_scs=[{"sci": "A/1", "name": "%s \x1b[2J"}, {"sci": "B/1"}]))
    lines = daemon.run("-s s show", reply).stdout.splitlines()
    assert [line for line in lines if "RXSC" in line] == [
        r"    RXSC: A/1 (%s \x1b[2J)",
        "    RXSC: B/1",
    ]
    assert json.loads(daemon.run("-s s show --json", reply).stdout) == reply["status"]


def test_show_brief_has_an_aligned_line_for_each_link(daemon):
    problems = [{"code": "no_peer"}, {"code": "key_shared"}]
    reply = status(
        link("Zürich", (123456789012, 2), (3, 4), tx=[{}]),
        link("東京", mka={}, secure=False, diagnoses=problems),
        link("a\nb", cipher="aegis-256"),
    )
    assert daemon.run("-s s show --brief", reply).stdout.splitlines() == [
        "link    state  cipher       keys      out frames  out drops  in frames  in drops  "
        "problems",
        "Zürich  up     gcm-aes-128  static  123456789012          2          3         4  -",
        "東京    down   gcm-aes-128  mka                0          0          0         0  "
        "no_peer,key_shared",
        r"a\x0ab  up     aegis-256    none               0          0          0         0  -",
    ]


@pytest.mark.parametrize("exit_status", [0, 1, 2])
def test_reload_prints_the_text_or_the_object(daemon, exit_status):
    outcome = {
        "applied": exit_status == 0,
        "dry_run": False,
        "changes": [{"link": 'a"b', "text": "added the link"}],
        "needs_restart": [],
        "messages": ["warning"],
    }
    reply = {"exit": exit_status, "out": "100%s\n", "err": "warning\n", "reload": outcome}
    text = daemon.run("-s s reload", reply, status=exit_status)
    assert (text.stdout, text.stderr) == ("100%s\n", "warning\n")
    document = daemon.run("-s s reload --json", reply, status=exit_status)
    assert (json.loads(document.stdout), document.stderr) == (outcome, "warning\n")


def test_watch_pairs_links_by_name(daemon):
    before = status(link("gone", (9000, 0)), link("again", (500, 0)), link("kept", (1000, 10)))
    after = status(link("kept", (3000, 30)), link("new", (40, 0)), link("again", (8, 0)), uptime=3)
    lines = daemon.run("-s s watch --interval 0.1 --count 1", before, after).stdout.splitlines()
    assert [line.split() for line in lines[2:]] == [
        ["1000", "1.00", "10", "0", "0.00", "0", "up", "kept"],
        ["20", "0.02", "0", "0", "0.00", "0", "up", "new"],
        ["4", "0.00", "0", "0", "0.00", "0", "up", "again"],
    ]


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("-s s show ''", "wan west"),
        ("-s s show --brief we", "west"),
        ("rekey -s s ''", "wan west"),
        ("--socket = s reset-rx wa", "wan"),  # As bash splits --socket=s.
        ("-s s show wan ''", ""),
    ],
)
def test_completion_offers_links(daemon, line, offered):
    daemon.replies = [status(link("wan", rx_scs=[{"name": "peer"}]), link("west"))]
    script = """
        . "$1"
        COMP_WORDS=(macsecctl "${@:2}") COMP_CWORD=$(($# - 1))
        _macsecd
        echo "${COMPREPLY[@]}"
    """
    result = subprocess.run(
        ["bash", "-c", script, "bash", ROOT / "config/completion.bash", *shlex.split(line)],
        env=os.environ | {"PATH": f"{BUILD.resolve()}:{os.environ['PATH']}"},
        cwd=daemon.folder,
        capture_output=True,
        text=True,
    )
    assert (result.stdout.strip(), result.stderr) == (offered, "")


@pytest.mark.parametrize(("links", "yields"), [(1, False), (5000, True)])
def test_a_long_reply_is_parsed_at_the_lowest_priority(daemon, links, yields):
    daemon.replies = [status(*(link(f"l{i}") for i in range(links)))]
    command = [BUILD.resolve() / "macsecctl", "-s", "s", "show", "--json"]
    with subprocess.Popen(command, cwd=daemon.folder, stdout=subprocess.PIPE) as client:
        assert len(json.load(client.stdout)["links"]) == links
        priority = os.getpriority(os.PRIO_PROCESS, client.pid)
    assert priority == (19 if yields else os.getpriority(os.PRIO_PROCESS, 0))


def test_a_reply_is_read_whole_before_it_is_parsed(daemon):
    """A client that parsed as it read would hang up at the first byte that is not JSON."""
    with socket.socket(socket.AF_UNIX) as server:
        server.bind(str(daemon.folder / "raw"))
        server.listen()
        command = [BUILD.resolve() / "macsecctl", "-s", "raw", "show"]
        with subprocess.Popen(command, cwd=daemon.folder, stderr=subprocess.DEVNULL) as client:
            with server.accept()[0] as connection:
                connection.recv(4096)
                connection.sendall(b"?" * (4 << 20) + b"\n")
            assert client.wait() == 1
