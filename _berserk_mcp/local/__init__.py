"""bzrk-local: file formats, loading, the SQLite store and the demo data."""
