"""CSV, TSV and XLSX files as people save them, copied into a SQLite file of our own."""
