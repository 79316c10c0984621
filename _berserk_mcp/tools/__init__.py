"""Tool declarations, one file a subject."""
