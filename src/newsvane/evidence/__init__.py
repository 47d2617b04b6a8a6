"""Statistics, intervals, placebos and the verdict."""
