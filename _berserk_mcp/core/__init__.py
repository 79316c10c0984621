"""Settings, errors, windows, results, tool declarations, the bzrk runner and JSON stores."""
