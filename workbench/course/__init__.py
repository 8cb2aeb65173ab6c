"""Lessons: their files, the checks that answer a student, and grading a class."""

from typing import Any


def load_ipython_extension(shell: Any) -> None:
    """`%load_ext workbench.course` turns on `%%sql` and `%sql`."""
    from workbench.course.magic import register

    register(shell)
