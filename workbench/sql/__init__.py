"""Pure functions on SQL text and trees. A schema here is a plain mapping from table to column names."""
