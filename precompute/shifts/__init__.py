"""Twenty public tables with a real shift, and pools trained on them."""
