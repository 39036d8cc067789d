"""Every plot, and the page made from them."""
