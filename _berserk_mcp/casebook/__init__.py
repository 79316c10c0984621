"""Investigations as clients send them and as they lie on disk: the I/O around the pure `investigation` package."""
