"""Keywords, labels and examples for clusters."""
