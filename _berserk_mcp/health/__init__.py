"""How a service is doing now, set against fixed limits and against its own past."""
