"""One run, and how it is stored."""
