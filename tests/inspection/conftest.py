from tests.runs.conftest import suites_built_once  # noqa: F401
