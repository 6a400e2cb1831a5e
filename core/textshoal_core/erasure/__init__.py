"""Forget documents, and drop old text, leaving no trace in the store's bytes."""
