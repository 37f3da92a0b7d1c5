"""What is shown to people: the pages, the plots, and the drawing on video."""
