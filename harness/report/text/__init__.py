"""Sentences and tables of the report's numbers."""
