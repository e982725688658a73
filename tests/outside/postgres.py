"""Runs the server on PostgreSQL as it is really set up: TLS, a failover, roles, schemas and a pooler.

It needs root, to run PostgreSQL as its own user. Run it from the repository's root.
"""

import json
import os
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

from harness import BINARY, serve

PROGRAMS = max(Path("/usr/lib/postgresql").glob("*/bin"), key=lambda path: int(path.parent.name))
HOME = Path(tempfile.mkdtemp())
MEMORY = "/v1/memories/m"
PASSWORD = "password-of-the-check"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


PORT = free_port()
URL = f"postgres://recency:{PASSWORD}@127.0.0.1:{PORT}/recency"


def as_postgres(*command):
    done = subprocess.run(command, user="postgres", cwd=HOME, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def sql(*statements):
    commands = [f"--command={statement}" for statement in statements]
    return as_postgres(PROGRAMS / "psql", "-XAtq", "-vON_ERROR_STOP=1", f"-h{HOME}", f"-p{PORT}", "recency", *commands)


def start(data):
    as_postgres(PROGRAMS / "pg_ctl", "start", f"--pgdata={data}", "--log=log")


def stop():
    for running in HOME.glob("*/postmaster.pid"):
        as_postgres(PROGRAMS / "pg_ctl", "stop", f"--pgdata={running.parent}", "--mode=immediate")


def certificate(name, *options):
    key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-noenc", "-keyout", f"{name}.key"]
    as_postgres("openssl", "req", "-x509", *key, "-days", "1", "-subj", f"/CN={name}", "-out", f"{name}.crt", *options)


def set_up():
    shutil.chown(HOME, "postgres")
    certificate("authority")
    certificate("stranger")
    extensions = ["-addext", "subjectAltName=IP:127.0.0.1", "-addext", "basicConstraints=CA:FALSE"]
    certificate("server", "-CA", "authority.crt", "-CAkey", "authority.key", *extensions)
    as_postgres(PROGRAMS / "initdb", "--pgdata=primary", "--auth-local=trust", "--auth-host=scram-sha-256", "--no-sync")
    with (HOME / "primary/postgresql.conf").open("a") as settings:
        print(f"listen_addresses = '127.0.0.1'\nport = {PORT}\nunix_socket_directories = '{HOME}'", file=settings)
        print(f"ssl = on\nssl_cert_file = '{HOME}/server.crt'\nssl_key_file = '{HOME}/server.key'", file=settings)
    start("primary")
    as_postgres(PROGRAMS / "createdb", f"-h{HOME}", f"-p{PORT}", "recency")
    sql(f"CREATE ROLE recency LOGIN PASSWORD '{PASSWORD}'", "ALTER DATABASE recency OWNER TO recency")
    # As for logical replication, under which some statements are refused.
    sql("CREATE PUBLICATION everything FOR ALL TABLES")


def eventually(what, holds):
    deadline = time.monotonic() + 30
    while not holds():
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.05)


def teach(api, word):
    """Each pool may hold one connection from before a restart, and the write that finds it dead is sent again."""
    request = {"pairs": [{"id": word, "x": word}]}
    eventually("a write", lambda: api.send("POST", f"{MEMORY}/train", request)[0] == 200)


def items(api):
    return [item["id"] for item in reversed(json.loads(api.ok("GET", f"{MEMORY}/items"))["items"])]


def back_up(url, **variables):
    """What it printed, and whether it succeeded."""
    with tempfile.TemporaryDirectory() as folder:
        command = [BINARY, "backup", "--store", url, f"{folder}/copy.db"]
        done = subprocess.run(command, capture_output=True, text=True, env={**os.environ, **variables})
    assert PASSWORD not in done.stdout + done.stderr
    return done.stdout + done.stderr, done.returncode == 0


def failover_to_a_standby_that_is_behind():
    with ExitStack() as stack:
        ahead, other = (stack.enter_context(serve(store=URL)).api() for _ in range(2))
        ahead.ok("PUT", MEMORY, {"x": {"kind": "text"}})
        teach(ahead, "kept")
        as_postgres(PROGRAMS / "pg_basebackup", f"-h{HOME}", f"-p{PORT}", "--pgdata=standby", "--checkpoint=fast")
        (HOME / "standby/standby.signal").touch()
        teach(ahead, "lost")
        stop()
        start("standby")
        assert all(other.send("GET", MEMORY)[0] == 503 for _ in range(3)), "a standby is not served from"
        as_postgres(PROGRAMS / "pg_ctl", "promote", "--pgdata=standby")
        for api in (ahead, other):
            eventually("the promoted database", lambda api=api: api.send("GET", "/readyz")[0] == 200)
        # This write takes the revision that the lost one had.
        teach(other, "new")
        assert items(ahead) == ["kept", "new"]
        teach(ahead, "last")
        assert items(other) == items(stack.enter_context(serve(store=URL)).api()) == ["kept", "new", "last"]
    assert back_up(URL)[1]


def tls_is_as_strict_as_in_libpq():
    right, wrong = HOME / "authority.crt", HOME / "stranger.crt"
    # The system trusts the server's authority here, as it would a public one.
    public = {"SSL_CERT_FILE": str(right)}
    by_name = URL.replace("127.0.0.1", "localhost")
    for url, variables, refusal in [
        (f"{URL}?sslmode=require", {}, None),
        (f"{URL}?sslmode=require&sslrootcert={right}", {}, None),
        (f"{by_name}?sslmode=verify-ca&sslrootcert={right}", {}, None),
        (f"{URL}?sslmode=verify-full&sslrootcert={right}", {}, None),
        (f"{URL}?sslmode=verify-full", public, None),
        (f"{URL}?sslrootcert=system", public, None),
        (f"{URL}?sslrootcert=system", {}, "certificate"),
        (f"{by_name}?sslmode=verify-full&sslrootcert={right}", {}, "certificate"),
        (f"{URL}?sslmode=require&sslrootcert={wrong}", public, "certificate"),
        (f"{URL}?sslmode=verify-ca&sslrootcert={wrong}", public, "certificate"),
        (f"{URL}?sslmode=verify-full&sslrootcert={wrong}", {"SSL_CERT_DIR": str(HOME)}, "certificate"),
        (URL, {"PGSSLMODE": "require", "PGSSLROOTCERT": str(wrong)}, "certificate"),
        (URL, {"PGSSLMODE": "verify_full"}, "PGSSLMODE"),
        (URL, {"PGCHANNELBINDING": "require"}, "channel_binding"),
    ]:
        printed, succeeded = back_up(url, **variables)
        assert succeeded if refusal is None else not succeeded and refusal in printed, (url, variables, printed)
        psql = subprocess.run([PROGRAMS / "psql", "-Xc", "", url], capture_output=True, env={**os.environ, **variables})
        # libpq takes the system's authorities only from version 16 on, and it has channel binding.
        if "system" not in url and variables != {"PGCHANNELBINDING": "require"} and not url.endswith("verify-full"):
            assert (psql.returncode == 0) == succeeded, (url, variables, psql.stderr)


def a_schema_with_the_roles_name_hides_nothing():
    sql("CREATE SCHEMA recency AUTHORIZATION recency")
    with serve(store=URL) as server:
        assert items(server.api()) == ["kept", "new", "last"]
    # Another role cannot read that store, so it gets its own.
    sql(f"CREATE ROLE other LOGIN PASSWORD '{PASSWORD}'", "CREATE SCHEMA other AUTHORIZATION other")
    with serve(store=URL.replace("//recency", "//other")) as server:
        assert json.loads(server.api().ok("GET", "/v1/memories"))["memories"] == []
    # A URL that names a schema means that one.
    sql("CREATE SCHEMA staging AUTHORIZATION recency")
    with serve(store=f"{URL}?options=-csearch_path%3Dstaging,public") as server:
        assert json.loads(server.api().ok("GET", "/v1/memories"))["memories"] == []


def a_statement_timeout_stops_no_backup_or_load():
    notes = [{"x": str(number), "payload": os.urandom(30_000).hex()} for number in range(800)]
    with serve(store=URL) as server:
        server.api().ok("PUT", "/v1/memories/large", {"model": "modern", "x": {"kind": "text"}})
        server.api().ok("POST", "/v1/memories/large/train", {"pairs": notes})
    sql("ALTER ROLE recency SET statement_timeout = '30ms'")
    printed, succeeded = back_up(URL)
    assert succeeded, printed
    with serve(store=URL) as server:
        server.api().ok("GET", "/v1/memories/large/items?limit=1")
    sql("ALTER ROLE recency RESET statement_timeout")


def a_read_only_database_is_not_ready():
    with serve(store=URL) as server:
        api = server.api()
        sql("ALTER ROLE recency SET default_transaction_read_only = on")
        sql("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = 'recency'")
        eventually("a read-only session", lambda: b"read-only" in api.send("GET", "/readyz")[1])
        sql("ALTER ROLE recency RESET default_transaction_read_only")
        eventually("a new session", lambda: api.send("GET", "/readyz")[0] == 200)
        for setting, status in [("on", 503), ("off", 200)]:
            sql(f"ALTER SYSTEM SET default_transaction_read_only = {setting}", "SELECT pg_reload_conf()")
            eventually(f"/readyz to be {status}", lambda status=status: api.send("GET", "/readyz")[0] == status)
            assert items(api) == ["kept", "new", "last"]


@contextmanager
def pgbouncer(port):
    (HOME / "users.txt").write_text(f'"recency" "{PASSWORD}"\n')
    (HOME / "pgbouncer.ini").write_text(
        f"[databases]\n* = host=127.0.0.1 port={PORT}\n"
        f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\nauth_file = users.txt\n"
    )
    with subprocess.Popen(["/usr/sbin/pgbouncer", "--quiet", "pgbouncer.ini"], user="postgres", cwd=HOME) as process:
        try:
            ready = [PROGRAMS / "pg_isready", "--quiet", "-h127.0.0.1", f"-p{port}"]
            eventually("PgBouncer", lambda: subprocess.run(ready).returncode == 0)
            yield
        finally:
            process.kill()


def pgbouncer_works_on_its_defaults():
    port = free_port()
    with pgbouncer(port), serve(store=URL.replace(f":{PORT}/", f":{port}/")) as server:
        teach(server.api(), "pooled")
        assert items(server.api())[-1] == "pooled"


def main():
    try:
        set_up()
        for case in [
            failover_to_a_standby_that_is_behind,
            tls_is_as_strict_as_in_libpq,
            a_schema_with_the_roles_name_hides_nothing,
            a_statement_timeout_stops_no_backup_or_load,
            a_read_only_database_is_not_ready,
            pgbouncer_works_on_its_defaults,
        ]:
            print(case.__name__.replace("_", " "), flush=True)
            case()
    finally:
        stop()
        shutil.rmtree(HOME)


if __name__ == "__main__":
    main()
