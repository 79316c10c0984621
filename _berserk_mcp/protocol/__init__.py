"""JSON-RPC envelopes and MCP revisions without I/O, and the HTTP transport."""
