"""Cleaning, words and languages."""
