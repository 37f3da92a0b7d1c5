"""Finding out whose each file is, and removing one person's."""
