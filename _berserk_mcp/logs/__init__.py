"""The log tools: search, templates, event ids and error codes."""
