"""Reads and writes files of rows: CSV, JSON lines and JSON arrays."""
