"""Finding faces, following them, and telling whose they are."""
