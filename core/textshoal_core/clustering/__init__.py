"""Clustering maths in plain NumPy."""
