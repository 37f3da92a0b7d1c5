"""The processes that extract, and their supervision."""
