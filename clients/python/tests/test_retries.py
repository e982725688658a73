"""Through a proxy that spoils the real server's replies."""

import os
import socket
import threading
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import pytest
from recency import Client, Problem, Unreachable


class Spoiler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def relay(self):
        upstream = HTTPConnection(urlsplit(os.environ["RECENCY_URL"]).netloc)
        body = self.rfile.read(int(self.headers["Content-Length"]))
        upstream.request(self.command, self.path, body, dict(self.headers))
        reply = upstream.getresponse()
        status, body = reply.status, reply.read()
        upstream.close()
        self.server.callers.append(self.client_address)
        fault = self.server.faults.pop(0) if self.server.faults else None
        self.close_connection = fault in ("drop", "cut", "close after")
        if fault == "drop":
            return
        if isinstance(fault, int):
            status, body = fault, b"<html>Sorry</html>"
        self.send_response_only(status)
        if fault == 429:
            self.send_header("Retry-After", "3600")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[:-1] if fault == "cut" else body)

    do_GET = do_POST = do_DELETE = relay


@pytest.fixture
def proxy():
    with ThreadingHTTPServer(("127.0.0.1", 0), Spoiler) as server:
        server.faults, server.callers = [], []
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_a_write_whose_replies_are_lost_applies_once(rooms, proxy):
    memory = Client(proxy.url).memory(rooms.name)
    proxy.faults = ["drop", 502, "cut", 503]
    taught = memory.remember("kettle", "kitchen")
    assert (len(proxy.callers), rooms.info().revision, taught.replaced) == (5, 1, [])
    proxy.faults = ["drop", 504]
    memory.forget(taught.id)
    assert rooms.info().revision == 2


def test_a_key_of_ones_own_outlives_the_client(rooms):
    for _ in range(2):
        assert Client().memory(rooms.name).with_idempotency_key(rooms.name).decay(1).revision == 1


@pytest.mark.parametrize(("status", "retry_for"), [(500, None), (429, None), (503, 0)])
def test_what_waiting_cannot_mend_is_sent_once(rooms, proxy, status, retry_for):
    proxy.faults = [status]
    with pytest.raises(Problem, match=f"{status} unexpected_reply"):
        Client(proxy.url, retry_for=retry_for).memory(rooms.name).info()
    assert len(proxy.callers) == 1


def test_a_connection_is_kept_until_the_server_closes_it(rooms, proxy):
    memory = Client(proxy.url, retry_for=0).memory(rooms.name)
    proxy.faults = [None, None, "close after"]
    for _ in range(5):
        memory.info()
    assert len(set(proxy.callers)) == 2


def test_no_server():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unused.getsockname()[1]}"
        with pytest.raises(Unreachable, match=f"no server answers at http://{address}"):
            Client(address).ready()
