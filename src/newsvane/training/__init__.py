"""Training and export of models. Needs the `train` extra."""
