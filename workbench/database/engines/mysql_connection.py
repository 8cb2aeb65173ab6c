"""From a `mysql://` address to a connection that gives plain values."""

import configparser
import os
import ssl
from collections.abc import Mapping
from contextlib import suppress
from decimal import Decimal
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

import pymysql
from pymysql import Connection
from pymysql.constants import FIELD_TYPE
from pymysql.optionfile import Parser

from workbench.database.engines.server import SECONDS_TO_CONNECT
from workbench.database.execution import MAX_VALUE_BYTES, plain
from workbench.errors import DatabaseBusy, DatabaseError

_OPTIONS = ("user", "unix_socket", "connect_timeout", "charset", "ssl_mode", "ssl_ca", "ssl_cert", "ssl_key")
_SSL_MODES = ("DISABLED", "PREFERRED", "REQUIRED", "VERIFY_CA", "VERIFY_IDENTITY")
_WRONG_PASSWORD = {1045, 1698}
_PASSING_FAULTS = {1040, 1053, 1203, 1226, 2003, 2006, 2013}  # too many connections, or no answer
# All else comes as the server writes it, even the date 0000-00-00.
_READERS = {
    **dict.fromkeys((FIELD_TYPE.TINY, FIELD_TYPE.SHORT, FIELD_TYPE.INT24, FIELD_TYPE.LONG), int),
    **dict.fromkeys((FIELD_TYPE.LONGLONG, FIELD_TYPE.YEAR), int),
    **dict.fromkeys((FIELD_TYPE.FLOAT, FIELD_TYPE.DOUBLE), float),
    FIELD_TYPE.NEWDECIMAL: lambda text: plain(Decimal(text)),
}
# By default a quotient keeps four places, so that equal ways to an average differ, and GROUP_CONCAT keeps 1 kB.
_SESSION = (
    f"SET SESSION div_precision_increment = 20, group_concat_max_len = {MAX_VALUE_BYTES + 1}, "
    f"sql_select_limit = {2**64 - 1}, lc_messages = 'en_US'",
    "SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY",  # a serializable read would lock rows
)


def connect(address: str, secrets: Mapping[str, str]) -> Connection:
    """The driver's defaults allow neither a second statement nor LOAD DATA LOCAL."""
    try:
        connection = Connection(**_arguments(address, secrets), charset="utf8mb4", conv=_READERS, autocommit=None)
        for statement in _SESSION:
            rows_of(connection, statement)
        connection._read_timeout = None  # a query has limits of its own, and PyMySQL has no public way to say so
    except pymysql.Error as error:
        code, problem = error.args[0], f"{address} cannot be opened: {str(error.args[-1]).rstrip('.')}."
        if code in _WRONG_PASSWORD:
            problem += " A password is never stored: give it in the address, in MYSQL_PWD or in ~/.my.cnf."
        is_passing = code in _PASSING_FAULTS and "CERTIFICATE" not in problem
        raise (DatabaseBusy if is_passing else DatabaseError)(problem) from None
    except (ValueError, OSError, RuntimeError) as error:
        raise DatabaseError(f"{address} cannot be opened: {str(error).rstrip('.')}.") from None
    return connection


def rows_of(connection: Connection, sql: str) -> list[Any]:
    with connection.cursor() as cursor:
        cursor.execute(sql)
        return list(cursor.fetchall())


def _arguments(address: str, secrets: Mapping[str, str]) -> dict[str, Any]:
    parts = urlsplit(address, allow_fragments=False)
    options = {name.lower().replace("-", "_"): value for name, value in parse_qsl(parts.query)}
    if unknown := [name for name in options if name not in _OPTIONS]:
        raise ValueError(f"{unknown[0]} is not an option. Choose from {', '.join(_OPTIONS)}")
    if not (database := unquote(parts.path.strip("/"))):
        raise ValueError("it names no database. End it with a slash and the database's name")
    seconds = int(options.get("connect_timeout", SECONDS_TO_CONNECT))
    return {
        "host": parts.hostname,
        "port": parts.port or 3306,
        "unix_socket": options.get("unix_socket"),
        "database": database,
        "user": unquote(parts.username or "") or options.get("user"),
        "password": (secrets.get("password") or _saved_password()).encode(errors="surrogateescape"),
        "connect_timeout": seconds,
        "read_timeout": seconds,  # for the server's greeting, which another kind of server never sends
        "program_name": "workbench",
        **_encryption(options, secrets.get("ssl_key_password")),
    }


def _saved_password() -> str:
    """Where MySQL's own client looks. An error in that file would quote its line."""
    with suppress(configparser.Error, UnicodeError):
        saved = Parser(strict=False)
        saved.read(Path.home() / ".my.cnf", encoding="utf-8")
        if dict(saved.items("client")).get("password"):
            return str(saved.get("client", "password"))  # without its quotes
    return os.environ.get("MYSQL_PWD", "")


def _encryption(options: Mapping[str, str], key_password: str | None) -> dict[str, Any]:
    """The modes are those of MySQL's own client."""
    usual = "VERIFY_CA" if "ssl_ca" in options else "REQUIRED" if "ssl_cert" in options else "PREFERRED"
    mode = options.get("ssl_mode", usual).upper()
    if mode not in _SSL_MODES:
        raise ValueError(f"ssl_mode is one of {', '.join(_SSL_MODES)}")
    if mode in ("DISABLED", "PREFERRED"):
        return {"ssl_disabled": mode == "DISABLED"}
    context = ssl.create_default_context(cafile=options.get("ssl_ca"))
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT  # which the certificates that MySQL makes for itself fail
    context.check_hostname = mode == "VERIFY_IDENTITY"
    if mode == "REQUIRED":
        context.verify_mode = ssl.CERT_NONE
    if "ssl_cert" in options:
        context.load_cert_chain(options["ssl_cert"], options.get("ssl_key"), key_password or "")
    return {"ssl": context}
