"""Requests over kept-alive connections, sent until they are answered.

httptools parses the replies: `http.client` alone takes several times as long as the server needs for a recall.
"""

import contextlib
import os
import random
import socket
import ssl
import time
from typing import Any
from urllib.parse import quote, urlsplit

import httptools
import orjson

from ._errors import Problem, RecencyError, Unreachable

TRANSIENT = frozenset({408, 429, 502, 503, 504})
RETRY_FOR = 30.0
# Where no server has ever answered, the address is more likely wrong than the server restarting.
RETRY_FIRST_CONTACT_FOR = 1.0
FIRST_BACKOFF, LONGEST_BACKOFF = 0.05, 2.0
CONNECT_TIMEOUT = 10.0
# Shorter than the server's own limit, so that it does not close a connection as we reuse it.
IDLE_TIMEOUT = 20.0
CHUNK = 1 << 16


class Response:
    """What the parser has found of one reply."""

    def __init__(self) -> None:
        self.status = 0
        self.retry_after = 0
        self.parts: list[bytes] = []
        self.on_body = self.parts.append
        self.complete = False
        self.closes = False

    def on_header(self, name: bytes, value: bytes) -> None:
        name = name.lower()
        if name == b"retry-after" and value.isdigit():
            self.retry_after = int(value)
        elif name == b"connection":
            self.closes = value.lower() == b"close"

    def on_message_complete(self) -> None:
        self.complete = True


class Connection:
    def __init__(self, stream: socket.socket) -> None:
        self.stream = stream
        self.process = os.getpid()
        self.last_used = time.monotonic()

    def __del__(self) -> None:
        self.stream.close()

    def is_usable(self) -> bool:
        # After a fork, parent and child would read each other's replies.
        return self.process == os.getpid() and time.monotonic() - self.last_used < IDLE_TIMEOUT

    def exchange(self, head: bytes, body: bytes) -> Response:
        response = Response()
        try:
            self.send(head, body)
        except ConnectionError:
            # A server that refuses a body may hang up on it, and its reply says why.
            response.closes = True
        parser = httptools.HttpResponseParser(response)
        while not response.complete:
            data = self.stream.recv(CHUNK)
            if not data:
                raise ConnectionResetError("the connection closed before the reply was complete")
            parser.feed_data(data)
        response.status = parser.get_status_code()
        self.last_used = time.monotonic()
        return response

    def send(self, head: bytes, body: bytes) -> None:
        if len(body) < CHUNK:
            self.stream.sendall(head + body)
        else:
            self.stream.sendall(head)
            self.stream.sendall(body)


class Transport:
    def __init__(self, url: str, api_key: str | None, timeout: float, retry_for: float | None) -> None:
        url = url.strip()
        parts = urlsplit(url if "://" in url else f"http://{url}")
        if "@" in parts.netloc:
            raise ValueError("the server's URL takes no user or password: give an API key instead")
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.query:
            raise ValueError(f"{url!r} is not a server's URL, such as http://127.0.0.1:7411")
        self.tls = ssl.create_default_context() if parts.scheme == "https" else None
        self.address = (parts.hostname, parts.port or (443 if self.tls else 80))
        self.prefix = quote(parts.path.rstrip("/"), safe="/%")
        self.url = f"{parts.scheme}://{parts.netloc}{self.prefix}"
        self.headers = header("Host", parts.netloc.encode("idna").decode())
        if api_key and api_key.strip():
            self.headers += header("Authorization", f"Bearer {api_key.strip()}")
        self.timeout, self.retry_for = timeout, retry_for
        # Threads share it without a lock, because `append` and `pop` are atomic.
        self.idle: list[Connection] = []
        self.has_connected = False

    def parsed(self, method: str, path: str, body: bytes = b"", headers: str = "") -> Any:
        return self.decoded(self.request(method, path, body, headers))

    def decoded(self, reply: bytes) -> Any:
        try:
            return orjson.loads(reply)
        except orjson.JSONDecodeError:
            raise self.unexpected(200) from None

    def request(self, method: str, path: str, body: bytes = b"", headers: str = "") -> bytes:
        head = f"{method} {self.prefix}{path} HTTP/1.1\r\n{self.headers}{headers}Content-Length: {len(body)}\r\n\r\n"
        first_failure, backoff = None, FIRST_BACKOFF
        while True:
            error: RecencyError
            try:
                response = self.attempt(head.encode(), body)
            except (OSError, httptools.HttpParserError) as cause:
                error, asked = Unreachable(f"no server answers at {self.url}: {cause}"), 0
                error.__cause__ = cause
            else:
                if 200 <= response.status < 300:
                    return b"".join(response.parts)
                error, asked = self.problem(response), response.retry_after
                if response.status not in TRANSIENT:
                    raise error
            # The jitter keeps clients that failed together from returning together. It leaves `random.seed` alone.
            wait = asked + backoff * random.SystemRandom().uniform(0.5, 1)
            first_failure = first_failure or time.monotonic()
            if time.monotonic() - first_failure + wait > self.patience():
                raise error
            time.sleep(wait)
            backoff = min(2 * backoff, LONGEST_BACKOFF)

    def patience(self) -> float:
        if self.retry_for is not None:
            return self.retry_for
        return RETRY_FOR if self.has_connected else RETRY_FIRST_CONTACT_FOR

    def attempt(self, head: bytes, body: bytes) -> Response:
        if connection := self.take_idle():
            # The server may have closed it since, which is no failure of this request.
            with contextlib.suppress(ConnectionError, ssl.SSLEOFError):
                return self.exchange(connection, head, body)
        return self.exchange(self.connect(), head, body)

    def exchange(self, connection: Connection, head: bytes, body: bytes) -> Response:
        """Only a connection whose reply was read to its end is used again, whatever interrupts."""
        response = connection.exchange(head, body)
        if not response.closes:
            self.idle.append(connection)
        return response

    def take_idle(self) -> Connection | None:
        try:
            while not (connection := self.idle.pop()).is_usable():
                pass
        except IndexError:
            return None
        return connection

    def connect(self) -> Connection:
        stream = socket.create_connection(self.address, min(CONNECT_TIMEOUT, self.timeout))
        stream.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if self.tls:
            stream = self.tls.wrap_socket(stream, server_hostname=self.address[0])
        stream.settimeout(self.timeout)
        self.has_connected = True
        return Connection(stream)

    def problem(self, response: Response) -> Problem:
        try:
            body = orjson.loads(b"".join(response.parts))
            return Problem(response.status, body["code"], body["title"], body["detail"], body.get("pointer"))
        except (orjson.JSONDecodeError, KeyError, TypeError):
            return self.unexpected(response.status)

    def unexpected(self, status: int) -> Problem:
        detail = f"the reply from {self.url} is not from a Recency server"
        return Problem(status, "unexpected_reply", "Unexpected reply", detail)


def header(name: str, value: str) -> str:
    if not value.isprintable():
        raise ValueError(f"the value for {name} holds a control character")
    return f"{name}: {value}\r\n"
