"""Finding the segments that would give each other's labels away in a test."""
