"""The options that settle what a table file leaves open, and the limits on such files."""

import codecs
from dataclasses import dataclass

from workbench.errors import DatabaseError, InputError

SUFFIXES = (".csv", ".tsv", ".tab", ".xlsx", ".xlsm")
MAX_BYTES = 1_000_000_000  # of a text file, or of a workbook once it is unpacked
MAX_COLUMNS = 2_000  # SQLite's own limit


@dataclass(frozen=True)
class Reading:
    encoding: str | None = None
    delimiter: str | None = None
    decimal: str | None = None
    dayfirst: bool | None = None
    header_row: int | None = None  # counted from 1; 0 for a file without a header

    def __post_init__(self) -> None:
        try:
            "".encode(codecs.lookup(self.encoding or "utf-8").name)
        except (LookupError, TypeError):
            raise InputError(f"{self.encoding!r} is not an encoding. Try cp1252, latin-1 or utf-16.") from None
        checks = {
            "delimiter is one character": self.delimiter is None
            or (len(str(self.delimiter)) == 1 and self.delimiter not in '"\r\n'),
            'decimal is "." or ","': self.decimal in (None, ".", ","),
            "dayfirst is true or false": self.dayfirst in (None, True, False),
            "header_row is a whole number from 0": self.header_row is None
            or (isinstance(self.header_row, int) and self.header_row >= 0),
        }
        for rule, holds in checks.items():
            if not holds:
                raise InputError(f"{rule}.")

    def given(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if value is not None}


class UnclearFile(DatabaseError):
    """A file that can be read in more than one way. `option` names the one that settles it."""

    def __init__(self, problem: str, option: str = "", advice: str = "") -> None:
        flag = f" (--{option.replace('_', '-')} on the command line)" if option else ""
        super().__init__(f"{problem} {advice}{flag}." if option else problem)
        self.problem, self.option = problem, option
