"""Settings, the store and the nightly run."""
