"""`padma overlay`: videos with the tracking drawn on them."""
