import os

import pytest

import workbench as wb
from workbench.inspection.other_process import other_process


def test_values_and_errors_come_back_and_a_crash_is_named(books):
    with other_process() as call:
        assert call(os.getpid) != os.getpid()
        assert call(wb.Database.fetch, books, "SELECT count(*) FROM book").rows == [(4,)]
        with pytest.raises(wb.QueryError, match="no such table"):
            call(wb.Database.fetch, books, "SELECT * FROM magazine")
        with pytest.raises(wb.WorkbenchError, match=r"ended unexpectedly.*EXIT\(3\)"):
            call(os._exit, 3)
