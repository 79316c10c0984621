"""Claude Code's activity, read from forwarder rows, native events and transcripts, and merged into sessions."""
