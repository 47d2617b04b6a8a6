"""Schemas, errors, the calendar, companies and users' files."""
