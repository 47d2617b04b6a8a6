"""Wires the stages together: one module for each job that a user has."""
