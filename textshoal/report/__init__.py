"""The page that analysts look at: as one file, or live."""
