"""Requests over kept-alive connections, sent until they are answered.

libcurl speaks the HTTP: libraries written in Python take several times as long as the server needs for a recall.
"""

import ctypes
import math
import os
import random
import ssl
import sys
import time
import weakref
from collections.abc import Sequence
from typing import Any
from urllib.parse import quote, urlsplit

import orjson
import pycurl

from ._errors import Problem, RecencyError, Unreachable

TRANSIENT = frozenset({408, 429, 502, 503, 504})
RETRY_FOR = 30.0
# Where no server has ever answered, the address is more likely wrong than the server restarting.
RETRY_FIRST_CONTACT_FOR = 1.0
FIRST_BACKOFF, LONGEST_BACKOFF = 0.05, 2.0
CONNECT_TIMEOUT = 10.0
# Shorter than the server's own limit, so that it does not close a connection as we reuse it.
IDLE_TIMEOUT = 20
# How often a waiting call looks at the clock, and on Windows for Ctrl-C.
TICK = 0.1
BYTE_COUNTS = (pycurl.SIZE_UPLOAD_T, pycurl.HEADER_SIZE, pycurl.SIZE_DOWNLOAD_T)


class NoReply(Exception):
    """One attempt failed."""


class Connection:
    """libcurl's handles for one call at a time. They keep the socket, and replace it when it is stale."""

    def __init__(self, options: dict[int, object]) -> None:
        self.curl, self.multi = pycurl.Curl(), pycurl.CurlMulti()
        self.parts: list[bytes] = []
        self.curl.setopt(pycurl.WRITEFUNCTION, self.parts.append)
        for option, value in options.items():
            self.curl.setopt(option, value)
        self.process = os.getpid()
        weakref.finalize(self, keep_if_inherited, self.process, (self.curl, self.multi))

    def exchange(self, method: str, url: str, headers: list[bytes], body: bytes, timeout: float) -> tuple[int, bytes]:
        curl, multi = self.curl, self.multi
        curl.setopt(pycurl.CUSTOMREQUEST, method)
        curl.setopt(pycurl.URL, url)
        curl.setopt(pycurl.HTTPHEADER, headers)
        curl.setopt(pycurl.POSTFIELDS, body)
        multi.add_handle(curl)
        try:
            self.wait(timeout)
            _, _, failures = multi.info_read()
        finally:
            multi.remove_handle(curl)
        for _, code, message in failures:
            raise NoReply(message or pycurl.easy_strerror(code))
        status, reply = curl.getinfo(pycurl.RESPONSE_CODE), b"".join(self.parts)
        # libcurl takes a reply that is cut within its head for one with an empty body.
        if not reply and status in (200, 201) and curl.getinfo(pycurl.CONTENT_LENGTH_DOWNLOAD_T) != 0:
            raise NoReply("the connection closed before the reply was complete")
        # An idle connection should not hold on to large bodies.
        self.parts.clear()
        curl.setopt(pycurl.POSTFIELDS, b"")
        return status, reply

    def wait(self, timeout: float) -> None:
        """Unlike `Curl.perform`, this lets a signal handler raise, and limits the silence rather than the whole."""
        multi = self.multi
        moved, since = 0, time.monotonic()
        while multi.perform()[1]:
            due = multi.timeout()
            if multi.select(TICK if due < 0 else min(due / 1000, TICK)) > 0:
                continue
            if (total := sum(map(self.curl.getinfo, BYTE_COUNTS))) != moved:
                moved, since = total, time.monotonic()
            silence = time.monotonic() - since
            if silence >= timeout:
                raise NoReply("timed out")
            if not any(multi.fdset()):
                # `select` returns at once when it has nothing to watch, as with a descriptor above 1023.
                time.sleep(min(silence / 8, TICK))


def keep_if_inherited(owner: int, handles: object) -> None:
    # libcurl reads from a socket and ends its TLS session as it closes it, which would rob a fork's parent.
    # Only a leaked reference outlasts the interpreter's shutdown.
    if os.getpid() != owner:
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(handles))


def tls_options() -> dict[int, object]:
    """The roots that Python trusts, with SSL_CERT_FILE and SSL_CERT_DIR, which libcurl does not read."""
    # Python checks no revocation either. Windows would refuse a private authority that publishes no revocation list.
    options: dict[int, object] = {pycurl.SSL_OPTIONS: pycurl.SSLOPT_NATIVE_CA | pycurl.SSLOPT_NO_REVOKE}
    paths = ssl.get_default_verify_paths()
    if paths.cafile:
        options[pycurl.CAINFO] = os.fsencode(paths.cafile)
    # Windows' TLS takes no folder of roots.
    if sys.platform != "win32" and (folders := os.environ.get("SSL_CERT_DIR") or paths.capath):
        options[pycurl.CAPATH] = os.fsencode(folders)
    return options


class Transport:
    def __init__(self, url: str, api_key: str | None, timeout: float, retry_for: float | None) -> None:
        url = url.strip()
        parts = urlsplit(url if "://" in url else f"http://{url}")
        if "@" in parts.netloc:
            raise ValueError("the server's URL takes no user or password: give an API key instead")
        is_address = parts.hostname and parts.netloc.isprintable() and parts.port != 0
        if parts.scheme not in ("http", "https") or not is_address or parts.query:
            raise ValueError(f"{url!r} is not a server's URL, such as http://127.0.0.1:7411")
        prefix = quote(parts.path.rstrip("/"), safe="/%")
        self.url = f"{parts.scheme}://{parts.netloc}{prefix}"
        self.ascii_url = f"{parts.scheme}://{parts.netloc.encode('idna').decode()}{prefix}"
        # This removes libcurl's default, which calls every body a form.
        self.headers = [b"Content-Type:"]
        if api_key and api_key.strip():
            self.headers.append(header("Authorization", f"Bearer {api_key.strip()}"))
        self.options: dict[int, object] = {
            pycurl.HTTP_VERSION: pycurl.CURL_HTTP_VERSION_1_1,
            pycurl.PROXY: "",
            pycurl.NOSIGNAL: True,
            # A large body waits this long to be refused before it is sent. Some proxies never say to go on.
            pycurl.EXPECT_100_TIMEOUT_MS: 50,
            pycurl.MAXAGE_CONN: IDLE_TIMEOUT,
            pycurl.CONNECTTIMEOUT_MS: math.ceil(1000 * min(CONNECT_TIMEOUT, timeout)),
            **(tls_options() if parts.scheme == "https" else {}),
        }
        self.timeout, self.retry_for = timeout, retry_for
        # Threads share it without a lock, because `append` and `pop` are atomic.
        self.idle: list[Connection] = []
        self.has_connected = False

    def parsed(self, method: str, path: str, body: bytes = b"", headers: Sequence[bytes] = ()) -> Any:
        return self.decoded(self.request(method, path, body, headers))

    def decoded(self, reply: bytes) -> Any:
        try:
            return orjson.loads(reply)
        except orjson.JSONDecodeError:
            raise self.unexpected(200) from None

    def request(self, method: str, path: str, body: bytes = b"", headers: Sequence[bytes] = ()) -> bytes:
        url, lines = self.ascii_url + path, [*self.headers, *headers]
        first_failure, backoff = None, FIRST_BACKOFF
        while True:
            error: RecencyError
            connection = self.take_idle() or Connection(self.options)
            try:
                status, reply = connection.exchange(method, url, lines, body, self.timeout)
            except NoReply as cause:
                self.has_connected |= connection.curl.getinfo(pycurl.REQUEST_SIZE) > 0
                error, asked = Unreachable(f"no server answers at {self.url}: {cause}"), 0
                error.__cause__ = cause
            else:
                self.has_connected = True
                asked = connection.curl.getinfo(pycurl.RETRY_AFTER)
                # Only a connection whose reply was read to its end is used again, whatever interrupts.
                self.idle.append(connection)
                if 200 <= status < 300:
                    return reply
                error = self.problem(status, reply)
                if status not in TRANSIENT:
                    raise error
            finally:
                # A traceback keeps this frame alive, and with it the socket.
                del connection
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

    def take_idle(self) -> Connection | None:
        try:
            # After a fork, parent and child would read each other's replies.
            while (connection := self.idle.pop()).process != os.getpid():
                pass
        except IndexError:
            return None
        return connection

    def problem(self, status: int, reply: bytes) -> Problem:
        try:
            body = orjson.loads(reply)
            return Problem(status, body["code"], body["title"], body["detail"], body.get("pointer"))
        except (orjson.JSONDecodeError, KeyError, TypeError):
            return self.unexpected(status)

    def unexpected(self, status: int) -> Problem:
        detail = f"the reply from {self.url} is not from a Recency server"
        return Problem(status, "unexpected_reply", "Unexpected reply", detail)


def header(name: str, value: str) -> bytes:
    if not value.isprintable():
        raise ValueError(f"the value for {name} holds a control character")
    # libcurl drops a blank header unless it ends in a semicolon.
    return (f"{name}: {value}" if value.strip() else f"{name};").encode()
