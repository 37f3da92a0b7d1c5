"""What is shown to people: the pages and the plots."""
