"""Against small servers that send what proxies and failing networks do."""

import contextlib
import os
import resource
import signal
import socket
import socketserver
import ssl
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from http.client import parse_headers
from pathlib import Path
from typing import Any

import pytest
import trustme
from recency import Client, Problem, Unreachable

HINTS = b"HTTP/1.1 103 Early Hints\r\nLink: </a.css>; rel=preload\r\n\r\n"
TOO_LARGE = b'{"code": "too_large", "title": "Too large", "detail": "the body is too large"}'


def reply(body: bytes, status: int = 200, headers: str = "") -> bytes:
    return f"HTTP/1.1 {status} X\r\n{headers}Content-Length: {len(body)}\r\n\r\n".encode() + body


class Call(socketserver.StreamRequestHandler):
    """Reads each request's head, and leaves the rest to the server's `answer`."""

    server: "Mock"
    disable_nagle_algorithm = True

    def handle(self) -> None:
        self.is_open = True
        with contextlib.suppress(OSError):
            while self.is_open and (line := self.rfile.readline()):
                self.name = line.split(b"/")[3]
                self.headers = parse_headers(self.rfile)
                self.server.calls.append(self)
                self.server.answer(self)

    def send(self, *pieces: bytes, pause: float = 0, close: bool = False) -> None:
        for piece in pieces:
            self.wfile.write(piece)
            time.sleep(pause)
        self.is_open = not close

    def echo(self) -> None:
        self.send(reply(self.name))


class Mock(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 64

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Call)
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self.answer: Callable[[Call], object] = Call.echo
        self.calls: list[Call] = []
        self.tls: ssl.SSLContext | None = None

    def get_request(self) -> tuple[socket.socket, Any]:
        stream, address = super().get_request()
        return self.tls.wrap_socket(stream, server_side=True) if self.tls else stream, address

    def secure(self, roots: Path, host: str = "127.0.0.1") -> None:
        authority = trustme.CA()
        authority.cert_pem.write_to_path(roots)
        self.tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        authority.issue_cert(host).configure_cert(self.tls)
        self.url = self.url.replace("http:", "https:")

    def client(self, timeout: float = 5, retry_for: float | None = 0) -> Client:
        return Client(self.url, "secret", timeout=timeout, retry_for=retry_for)


@contextlib.contextmanager
def serving() -> Iterator[Mock]:
    with Mock() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


@pytest.fixture
def mock() -> Iterator[Mock]:
    with serving() as server:
        yield server


def ask(client: Client, name: str) -> str:
    return client.memory(name).snapshot().decode()


@pytest.mark.parametrize("pause", [0, 0.02])
@pytest.mark.parametrize(
    "interim", [b"HTTP/1.1 100 Continue\r\n\r\n", b"HTTP/1.1 102 Processing\r\n\r\n", HINTS, HINTS * 2]
)
def test_an_interim_reply_is_not_the_answer(mock: Mock, interim: bytes, pause: float) -> None:
    mock.answer = lambda call: call.send(interim, reply(call.name), pause=pause)
    client = mock.client()
    assert [ask(client, name) for name in "abc"] == ["a", "b", "c"]
    assert len(set(mock.calls)) == 1


@pytest.mark.parametrize("head", [b"HTTP/1.0 200 OK\r\n\r\n", b"HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n"])
def test_a_body_may_end_with_the_connection(mock: Mock, head: bytes) -> None:
    mock.answer = lambda call: call.send(head, call.name, b"!", pause=0.01, close=True)
    client = mock.client()
    assert [ask(client, name) for name in "ab"] == ["a!", "b!"]


def test_a_body_may_come_in_chunks(mock: Mock) -> None:
    head = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"
    mock.answer = lambda call: call.send(head, b"1\r\n", call.name, b"\r\n1\r\n!\r\n0\r\nA: b\r\n\r\n", pause=0.01)
    client = mock.client()
    assert [ask(client, name) for name in "ab"] == ["a!", "b!"]


@pytest.mark.parametrize(
    "sent",
    [
        b"",
        b"SSH-2.0-OpenSSH\r\n",
        HINTS,
        b"HTTP/1.1 200 OK\r\n",
        b"HTTP/1.1 200 OK\r\nContent-Le",
        b"HTTP/1.1 200 OK\r\nContent-Length: 5\r\n",
        reply(b"whole")[:-1],
        b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n1\r\na\r\n",
    ],
)
def test_part_of_a_reply_is_no_reply(mock: Mock, sent: bytes) -> None:
    client = mock.client()
    mock.answer = lambda call: call.send(sent, close=True)
    with pytest.raises(Unreachable):
        ask(client, "a")
    mock.answer = Call.echo
    assert ask(client, "b") == "b"


def test_a_large_body_is_sent_to_a_proxy_that_never_asks_for_it(mock: Mock) -> None:
    def answer(call: Call) -> None:
        call.rfile.read(int(call.headers["Content-Length"]))
        call.send(reply(b'{"name": "a"}'))

    mock.answer = answer
    assert mock.client(timeout=0.9).import_snapshot("a", bytes(2 << 20)).name == "a"


def test_closing_frees_the_socket_while_a_refusal_is_held(mock: Mock) -> None:
    mock.answer = lambda call: call.send(reply(TOO_LARGE, 413))
    with mock.client() as client, pytest.raises(Problem) as refusal:
        ask(client, "a")
    deadline = time.monotonic() + 10
    while not mock.calls[0].rfile.closed and time.monotonic() < deadline:
        time.sleep(0.01)
    assert mock.calls[0].rfile.closed
    assert refusal.value.status == 413


@pytest.mark.parametrize("read_first", [0, 1 << 20])
def test_an_early_refusal_reaches_the_caller(mock: Mock, read_first: int) -> None:
    def refuse(call: Call) -> None:
        if read_first and call.headers["Expect"]:
            call.send(b"HTTP/1.1 100 Continue\r\n\r\n")
        call.rfile.read(read_first)
        call.send(reply(TOO_LARGE, 413), close=True)

    mock.answer = refuse
    client = mock.client(retry_for=None)
    with pytest.raises(Problem, match="413 too_large"):
        client.import_snapshot("a", bytes(32 << 20))
    mock.answer = Call.echo
    assert ask(client, "b") == "b"


@pytest.mark.parametrize("unasked", [b"", reply(b"", 408)])
def test_a_stale_connection_costs_no_retry(mock: Mock, unasked: bytes) -> None:
    client = mock.client()
    assert ask(client, "a") == "a"
    mock.calls[0].connection.sendall(unasked)
    mock.calls[0].connection.shutdown(socket.SHUT_RDWR)
    assert ask(client, "b") == "b"


def test_a_connection_closed_as_it_is_reused_costs_no_retry(mock: Mock) -> None:
    mock.answer = lambda call: call.send(close=True) if len(mock.calls) == 2 else call.echo()
    client = mock.client()
    assert [ask(client, name) for name in "ab"] == ["a", "b"]


def test_close_hangs_up(mock: Mock) -> None:
    hung_up = threading.Event()

    def answer(call: Call) -> None:
        call.echo()
        call.rfile.read()
        hung_up.set()

    mock.answer = answer
    with mock.client() as client:
        ask(client, "a")
    assert hung_up.wait(5)


def test_the_timeout_limits_silence(mock: Mock) -> None:
    client = mock.client(timeout=0.5)
    mock.answer = lambda call: call.send(reply(b"abcd")[:-4], b"a", b"b", b"c", b"d", pause=0.2)
    assert ask(client, "a") == "abcd"
    mock.answer = lambda call: call.send(b"", reply(call.name), pause=2)
    with pytest.raises(Unreachable, match="timed out"):
        ask(client, "b")
    mock.answer = Call.echo
    assert ask(client, "c") == "c"


def test_retry_after_holds_for_its_own_reply(mock: Mock) -> None:
    replies = [reply(b"", 429, "Retry-After: 1\r\n"), reply(b"", 503), reply(b"a")]
    mock.answer = lambda call: call.send(replies.pop(0))
    start = time.monotonic()
    assert ask(mock.client(retry_for=1.9), "a") == "a"
    assert time.monotonic() - start >= 1


def test_a_server_that_took_a_request_is_waited_for(mock: Mock) -> None:
    start = time.monotonic()
    mock.answer = lambda call: call.send(close=True) if time.monotonic() - start < 1.1 else call.echo()
    assert ask(mock.client(retry_for=None), "a") == "a"


@pytest.mark.parametrize("exception", [KeyboardInterrupt, RuntimeError])
def test_a_signal_interrupts_only_its_own_call(mock: Mock, exception: type[BaseException]) -> None:
    def interrupt(*_: object) -> None:
        raise exception

    def answer_late(call: Call) -> None:
        time.sleep(0.05)
        signal.pthread_kill(main, signal.SIGINT)
        call.send(b"", reply(call.name), pause=2)

    main, client = threading.get_ident(), mock.client()
    assert ask(client, "a") == "a"
    mock.answer, start = answer_late, time.monotonic()
    previous = signal.signal(signal.SIGINT, interrupt)
    try:
        with pytest.raises(exception):
            ask(client, "b")
    finally:
        signal.signal(signal.SIGINT, previous)
    assert time.monotonic() - start < 1.5
    mock.answer = Call.echo
    assert ask(client, "c") == "c"


def test_threads_wait_together(mock: Mock) -> None:
    everyone = threading.Barrier(4, timeout=5)

    def answer(call: Call) -> None:
        everyone.wait()
        call.echo()

    mock.answer, client = answer, mock.client()
    with ThreadPoolExecutor(4) as pool:
        assert "".join(pool.map(lambda name: ask(client, name), "abcdefgh")) == "abcdefgh"


def test_many_open_files_cause_no_busy_wait(mock: Mock) -> None:
    mock.answer = lambda call: call.send(b"", reply(call.name), pause=0.5)
    with contextlib.ExitStack() as stack:
        limits = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(limits[0], 2048), limits[1]))
        stack.callback(resource.setrlimit, resource.RLIMIT_NOFILE, limits)
        for _ in range(1024):
            stack.callback(os.close, os.open(os.devnull, os.O_RDONLY))
        start = time.thread_time()
        assert ask(mock.client(), "a") == "a"
        assert time.thread_time() - start < 0.1


FORK = """
import os, sys
from recency import Client

client = Client(sys.argv[1], timeout=5, retry_for=0)
assert client.memory("a").snapshot() == b"a"
if os.fork() == 0:
    assert sys.argv[2] == "exits" or client.memory("b").snapshot() == b"b"
    sys.exit()
assert os.wait()[1] == 0
assert client.memory("c").snapshot() == b"c"
"""


@pytest.mark.parametrize("child", ["calls", "exits"])
def test_a_fork_leaves_its_parents_connection_alone(mock: Mock, tmp_path: Path, child: str) -> None:
    mock.secure(tmp_path / "roots.pem")
    environment = {**os.environ, "SSL_CERT_FILE": str(tmp_path / "roots.pem")}
    subprocess.run([sys.executable, "-c", FORK, mock.url, child], env=environment, check=True, timeout=30)
    first, *childs, last = mock.calls
    assert first is last
    assert first not in childs


def test_tls_needs_a_trusted_root(mock: Mock, tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    mock.secure(tmp_path / "roots.pem")
    start = time.monotonic()
    with pytest.raises(Unreachable, match="certificate"):
        ask(mock.client(retry_for=None), "a")
    assert time.monotonic() - start < 10
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "roots.pem"))
    assert ask(mock.client(), "a") == "a"


def test_tls_needs_the_right_name(mock: Mock, tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    mock.secure(tmp_path / "roots.pem", "other.test")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "roots.pem"))
    with pytest.raises(Unreachable, match="certificate"):
        ask(mock.client(), "a")


def test_the_key_goes_to_no_other_server(mock: Mock, monkeypatch: pytest.MonkeyPatch) -> None:
    with serving() as other:
        for name in ("http_proxy", "all_proxy"):
            monkeypatch.setenv(name, other.url)
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        mock.answer = lambda call: call.send(reply(b"", 307, f"Location: {other.url}/v1/memories/a/snapshot\r\n"))
        with pytest.raises(Problem, match="307 unexpected_reply"):
            ask(mock.client(), "a")
        assert ([call.headers["Authorization"] for call in mock.calls], other.calls) == (["Bearer secret"], [])


@pytest.mark.parametrize("key", ["", " ", "clé"])
def test_any_idempotency_key_is_left_to_the_server(mock: Mock, key: str) -> None:
    mock.client().memory("a").with_idempotency_key(key).delete()
    assert mock.calls[0].headers["Idempotency-Key"].encode("latin-1").decode() == key.strip()


@pytest.mark.parametrize("url", ["ftp://a.test", "http://", "u:p@a.test", "a.test?b", "a.test:port", "a\0.test"])
def test_a_bad_url_is_refused_at_once(url: str) -> None:
    with pytest.raises(ValueError):
        Client(url)
