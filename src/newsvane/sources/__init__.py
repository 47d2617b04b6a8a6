"""Clients for news, price and filing services."""
