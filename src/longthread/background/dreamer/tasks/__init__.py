"""One module and one prompt for each task."""
