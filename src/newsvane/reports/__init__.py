"""Pages, charts and summaries."""
