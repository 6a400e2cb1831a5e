"""The families of ways to turn a text into a vector."""
