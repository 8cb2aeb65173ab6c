"""The only code that opens a user's database."""

from workbench.database.database import Database
from workbench.database.execution import Rows
from workbench.database.schema import Column, ForeignKey, Schema, Table

__all__ = ["Column", "Database", "ForeignKey", "Rows", "Schema", "Table"]
