"""Decides which headlines are about a company, and which retell a story."""
