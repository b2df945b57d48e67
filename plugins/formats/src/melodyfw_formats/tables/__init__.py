"""Note tables in CSV and JSON."""
