"""The one vocabulary of telemetry, and the queries that read it as typed values."""
