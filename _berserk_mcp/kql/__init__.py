"""KQL lexer, parser and compiler to SQLite. Imports nothing else of ours."""
