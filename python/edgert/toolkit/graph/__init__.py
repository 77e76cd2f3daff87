"""Model files and the graphs in them."""
