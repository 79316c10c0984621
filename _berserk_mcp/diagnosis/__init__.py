"""Log templates, summaries, evidence collection, suspect ranking and reports."""
