"""What an on-call engineer knows, as data. docs/investigations.md explains the notation."""
