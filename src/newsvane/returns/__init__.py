"""Price checks, return horizons, benchmarks and intraday targets."""
