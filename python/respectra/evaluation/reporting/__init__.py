"""Results as files: CSV, JSON, an HTML report, and tables within a Markdown page."""
