import socket
import socketserver
import threading
from contextlib import contextmanager

import pytest

from drivers.projector.pjlink import PjLink
from foundation.errors import DeviceError

# The specification's own example.
CHALLENGE, PASSWORD, PROOF = b"PJLINK 1 498e4a67\r", "JBMIAProjectorLink", b"5d8409bc1c3fa39749434aa3a5c38682"


@contextmanager
def projector(greeting, replies, **options):
    heard = []

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            self.request.sendall(greeting)
            if request := self.request.recv(200):
                heard.append(request)
                self.request.sendall(replies.get(request, b"PJLINK ERRA\r"))

    with socketserver.TCPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield PjLink("top", *server.server_address, **options), heard
        server.shutdown()


def test_power_shutter_and_troubles():
    replies = {
        b"%1POWR 1\r": b"%1POWR=OK\r",
        b"%1POWR ?\r": b"%1powr=3\r",
        b"%1AVMT 31\r": b"%1AVMT=ERR2\r",
        b"%1AVMT 11\r": b"%1AVMT=ok\r",
        b"%1ERST ?\r": b"%1ERST=020010\r",
    }
    with projector(b"PJLINK 0\r", replies) as (link, heard):
        link.switch(on=True)
        assert link.power() == "warming"
        link.shutter(closed=True)
        assert link.troubles() == ["lamp error", "filter warning"]
    assert heard == list(replies)


def test_the_password_is_proved_and_never_shown():
    with projector(CHALLENGE, {PROOF + b"%1POWR ?\r": b"%1POWR=1\r"}, password=PASSWORD) as (link, _):
        assert link.power() == "on" and PASSWORD not in repr(link)


@pytest.mark.parametrize(
    ("greeting", "reply", "options", "words"),
    [
        (CHALLENGE, b"", {}, "wants a password"),
        (CHALLENGE, b"", {"password": "wrong"}, "refuses the password"),
        (b"PJLINK 0\r", b"%1POWR=ERR3\r", {}, "warms up or cools down"),
        (b"PJLINK 0\r", b"%1POWR=7\r", {}, "Is it a PJLink projector"),
        (b"PJLINK 0\r", b"", {}, "Is it a PJLink projector"),
        (b"x" * 500, b"", {}, "Is it a PJLink projector"),
        (b"", b"", {"timeout_s": 0.05}, "does not answer"),
    ],
)
def test_each_failure_names_the_projector_and_the_cause(greeting, reply, options, words):
    refused = pytest.raises(DeviceError, match=f"Projector top at 127.0.0.1.*{words}")
    with projector(greeting, {b"%1POWR ?\r": reply}, **options) as (link, _), refused:
        link.power()


def test_a_projector_whose_network_is_off():
    with socket.socket() as unheard, pytest.raises(DeviceError, match="standby"):
        unheard.bind(("127.0.0.1", 0))
        PjLink("top", *unheard.getsockname()).power()


def test_a_projector_that_cannot_tell_its_health_has_no_troubles():
    with projector(b"PJLINK 0\r", {b"%1ERST ?\r": b"%1ERST=ERR1\r"}) as (link, _):
        assert link.troubles() == []
