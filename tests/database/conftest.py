import duckdb
import pytest

import workbench as wb
from tests.servers import INITDB, MARIADB, PGBOUNCER, running_mariadb, running_pgbouncer, running_postgres


@pytest.fixture(scope="session")
def postgres():
    pytest.importorskip("psycopg")
    if INITDB is None:
        pytest.skip("needs PostgreSQL's server programs, such as Debian's postgresql package")
    with running_postgres() as server:
        yield server


@pytest.fixture(scope="session")
def mariadb():
    pytest.importorskip("pymysql")
    if MARIADB is None:
        pytest.skip("needs MariaDB's server, such as Debian's mariadb-server package")
    with running_mariadb() as server:
        yield server


@pytest.fixture
def pgbouncer(postgres):
    if PGBOUNCER is None:
        pytest.skip("needs PgBouncer, such as Debian's pgbouncer package")
    with running_pgbouncer(postgres) as pooler:
        yield pooler


@pytest.fixture
def make_on(request, tmp_path, make_database):
    """Runs one script on any engine."""

    def make(engine, script):
        if engine in ("postgresql", "mysql"):
            server = request.getfixturevalue("postgres" if engine == "postgresql" else "mariadb")
            return wb.Database(server.address(server.create(script)))
        if engine == "duckdb":
            with duckdb.connect(tmp_path / "test.duckdb") as connection:
                connection.execute(script)
            return wb.Database(tmp_path / "test.duckdb")
        return make_database(script)

    return make
