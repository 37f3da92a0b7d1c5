"""The page of `padma describe`, and what it and its plots are made from."""
