"""A model of how strongly prices react to a filing or a headline."""
