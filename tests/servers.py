"""A real PostgreSQL, PgBouncer and MariaDB on free loopback ports, and Chinook on each engine."""

import os
import re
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
MARIADB = shutil.which("mariadbd") or shutil.which("mariadbd", path="/usr/sbin")
IS_ROOT = os.name == "posix" and os.geteuid() == 0  # none of them runs as root
USER = "postgres" if IS_ROOT else None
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


class MariaDb:
    """A MariaDB of the tests' own. `root` may do anything, and `reader` may only read the databases made here."""

    def __init__(self, port):
        self.port = port

    def address(self, database, user="root"):
        return f"mysql://{user}:{PASSWORD}@127.0.0.1:{self.port}/{database}"

    def run(self, script, database=None):
        with self.connect(database) as connection, connection.cursor() as cursor:
            cursor.execute(script)
            rows = cursor.fetchall()
            while cursor.nextset():
                pass
        return rows

    def connect(self, database=None):
        import pymysql

        several = pymysql.constants.CLIENT.MULTI_STATEMENTS
        login = {"host": "127.0.0.1", "port": self.port, "user": "root", "password": PASSWORD}
        return pymysql.connect(**login, database=database, autocommit=True, client_flag=several)

    def create(self, script, name=None):
        """In the script, double quotes enclose names, as on the other engines."""
        name = name or f"db_{uuid.uuid4().hex[:8]}"
        self.run(
            f"CREATE DATABASE {name} CHARACTER SET utf8mb4; GRANT SELECT, SHOW VIEW ON {name}.* TO reader; "
            f"USE {name}; SET sql_mode = 'ANSI_QUOTES,NO_BACKSLASH_ESCAPES'; {script.strip()}"
        )
        return name


@contextmanager
def _place_for_a_server(kind=Server, user=USER):
    with tempfile.TemporaryDirectory() as folder, socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        server = kind(free.getsockname()[1])
        free.close()
        if user:
            shutil.chown(folder, user)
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


@contextmanager
def running_mariadb():
    user = "mysql" if IS_ROOT else None
    with _place_for_a_server(MariaDb, user) as (folder, server):
        options = ["--no-defaults", f"--datadir={folder}/data", "--innodb-log-file-size=8M", "--skip-name-resolve"]
        options += ["--innodb-flush-log-at-trx-commit=0", "--innodb-flush-method=nosync", "--debug-no-sync"]
        install = ["mariadb-install-db", *options, "--skip-test-db", "--auth-root-authentication-method=normal"]
        subprocess.run(install, user=user, cwd=folder, check=True, capture_output=True)
        Path(folder, "accounts.sql").write_text(
            "DELETE FROM mysql.global_priv WHERE user = 'root';\nFLUSH PRIVILEGES;\n"
            f"CREATE USER root IDENTIFIED BY '{PASSWORD}', reader IDENTIFIED BY '{PASSWORD}';\n"
            "GRANT ALL ON *.* TO root WITH GRANT OPTION;\n"
        )
        options += [f"--port={server.port}", "--bind-address=127.0.0.1", f"--socket={folder}/socket"]
        command = [MARIADB, *options, f"--init-file={folder}/accounts.sql", "--log-warnings=0"]
        with subprocess.Popen(command, user=user, cwd=folder, stderr=subprocess.PIPE, text=True) as process:
            try:
                assert any("ready for connections" in line for line in process.stderr), "MariaDB did not start"
                yield server
            finally:
                process.kill()


def chinook_on_mariadb(server, source):
    """From the PostgreSQL script. MySQL's TIMESTAMP begins in 1970."""
    script = (source / "Chinook_PostgreSql.sql").read_text(encoding="utf-8-sig").partition("\\c chinook;")[2]
    script = re.sub(r"(?<=[(, ])N'", "'", script.replace(" TIMESTAMP", " DATETIME"))
    return wb.Database(server.address(server.create(script, "chinook"), "reader"))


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
