"""A diagnosis for people: terminal text, Markdown and one HTML page."""
