"""Capacity and reservation files: from bytes to sheets, to a table under its headings, to records."""
