import pytest


@pytest.fixture(autouse=True)
def suites_built_once(private_home, tmp_path_factory):
    """Each test has a home of its own, and would otherwise generate the same test suites again."""
    shared_suites = tmp_path_factory.getbasetemp() / "suites"
    shared_suites.mkdir(exist_ok=True)
    (private_home / "suites").symlink_to(shared_suites)
