"""Lexicons, topics, leakage and insider flow."""
