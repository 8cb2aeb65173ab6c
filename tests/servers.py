"""A real PostgreSQL and PgBouncer on free loopback ports, and Chinook on each engine."""

import os
import shutil
import socket
import subprocess
import tempfile
import uuid
from contextlib import contextmanager
from pathlib import Path

import duckdb

import workbench as wb
from workbench.sql.text import literal

INITDB = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
PGBOUNCER = shutil.which("pgbouncer") or shutil.which("pgbouncer", path="/usr/sbin")
USER = "postgres" if os.name == "posix" and os.geteuid() == 0 else None  # neither runs as root
PASSWORD = "s3cret@p/ss"


class Server:
    """A PostgreSQL of the tests' own. `postgres` is its superuser, and `reader` may only read."""

    def __init__(self, port):
        self.port = port

    def address(self, database, user="postgres"):
        return f"postgresql://{user}:{PASSWORD}@127.0.0.1:{self.port}/{database}"

    def connect(self, database="postgres"):
        import psycopg

        return psycopg.connect(
            host="127.0.0.1", port=self.port, user="postgres", password=PASSWORD, dbname=database, autocommit=True
        )

    def create(self, script, name=None):
        name = name or f"db_{uuid.uuid4().hex[:8]}"
        with self.connect() as connection:
            connection.execute(f"CREATE DATABASE {name}")
        with self.connect(name) as connection:
            connection.execute(script)
        return name


@contextmanager
def _place_for_a_server():
    with tempfile.TemporaryDirectory() as folder, socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        server = Server(free.getsockname()[1])
        free.close()
        if USER:
            shutil.chown(folder, USER)
        yield folder, server


@contextmanager
def running_postgres():
    with _place_for_a_server() as (folder, server):
        Path(folder, "password").write_text(PASSWORD)

        def run(program, *arguments):
            command = [Path(INITDB).with_name(program), "-D", f"{folder}/data", *arguments]
            subprocess.run(command, user=USER, cwd=folder, check=True, stdout=subprocess.DEVNULL)

        run("initdb", "-U", "postgres", "-A", "scram-sha-256", "--pwfile=password", "-E", "UTF8", "--no-locale", "-N")
        options = f"-p {server.port} -h 127.0.0.1 -k '' -c fsync=off -c autovacuum=off"
        run("pg_ctl", "-l", f"{folder}/log", "-o", options, "-w", "start")
        try:
            with server.connect() as connection:
                connection.execute(f"CREATE ROLE reader LOGIN PASSWORD '{PASSWORD}' IN ROLE pg_read_all_data")
            yield server
        finally:
            run("pg_ctl", "-m", "immediate", "-w", "stop")


@contextmanager
def running_pgbouncer(server):
    """In transaction mode, with one connection to the server that all its clients share."""
    with _place_for_a_server() as (folder, pooler):
        Path(folder, "users").write_text(f'"postgres" "{PASSWORD}"\n')
        Path(folder, "pgbouncer.ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={server.port}\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {pooler.port}\nunix_socket_dir =\n"
            "auth_type = scram-sha-256\nauth_file = users\npool_mode = transaction\ndefault_pool_size = 1\n"
            "log_connections = 0\nlog_disconnections = 0\n"
        )
        command = [PGBOUNCER, "pgbouncer.ini"]
        with subprocess.Popen(command, user=USER, cwd=folder, stderr=subprocess.PIPE, text=True) as process:
            try:
                assert any("process up" in line for line in process.stderr), "PgBouncer did not start"
                yield pooler
            finally:
                process.kill()


def chinook_on_each(server, source, folder):
    """The published SQLite file and PostgreSQL script, and a DuckDB file with the tables and keys of the latter."""
    script = (source / "Chinook_PostgreSql.sql").read_text(encoding="utf-8-sig").partition("\\c chinook;")[2]
    served = wb.Database(server.address(server.create(script, "chinook"), "reader"))
    order = "artist album employee customer genre invoice media_type track invoice_line playlist playlist_track"
    with duckdb.connect(folder / "chinook.duckdb") as connection:
        for name in order.split():
            connection.execute(served.schema.table(name).definition)
            if name == "employee":  # DuckDB checks a key to its own table against earlier statements only
                for row in served.fetch("SELECT * FROM employee ORDER BY 1").rows:
                    connection.execute(f"INSERT INTO employee VALUES ({', '.join(map(literal, row))})")
            else:
                connection.register("given", served.run(f"SELECT * FROM {name}").astype(object))
                connection.execute(f"INSERT INTO {name} SELECT * FROM given")
    return [wb.Database(source / "Chinook_Sqlite.sqlite"), wb.Database(folder / "chinook.duckdb"), served]


def spelt_for(db, sql):
    """The SQLite file has `MediaTypeId` where the script has `media_type_id`."""
    return sql.replace("_", "") if db.dialect.name == "SQLite" else sql
