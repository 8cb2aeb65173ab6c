import duckdb
import pytest

import workbench as wb
from tests.servers import INITDB, PGBOUNCER, running_pgbouncer, running_postgres


@pytest.fixture(scope="session")
def postgres():
    pytest.importorskip("psycopg")
    if INITDB is None:
        pytest.skip("needs PostgreSQL's server programs, such as Debian's postgresql package")
    with running_postgres() as server:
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
        if engine == "postgresql":
            server = request.getfixturevalue("postgres")
            return wb.Database(server.address(server.create(script)))
        if engine == "duckdb":
            with duckdb.connect(tmp_path / "test.duckdb") as connection:
                connection.execute(script)
            return wb.Database(tmp_path / "test.duckdb")
        return make_database(script)

    return make
