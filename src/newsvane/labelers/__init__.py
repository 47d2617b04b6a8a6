"""Readers that turn a (company, headline) pair into a label."""
