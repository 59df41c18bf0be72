"""Reads files into raw tables, and writes all output files."""
