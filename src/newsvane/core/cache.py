"""Where things that are slow or costly to make again are kept."""

import os
from pathlib import Path


def cache_folder() -> Path:
    """$NEWSVANE_CACHE, else ~/.cache/newsvane. It is not created here."""
    return Path(os.environ.get("NEWSVANE_CACHE") or Path.home() / ".cache" / "newsvane")
