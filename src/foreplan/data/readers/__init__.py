"""Finding the files that hold data, and a reader for each program's format."""
