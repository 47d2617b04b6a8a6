"""SEC EDGAR: filings, their text and times, and the trades on Form 4."""
