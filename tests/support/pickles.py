from pathlib import Path


class LeavesATrace:
    """Unpickling it would make a file."""

    def __init__(self, trace):
        self.trace = trace

    def __reduce__(self):
        return Path.touch, (self.trace,)
