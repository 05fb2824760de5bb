"""Networks, and the pools that are made of them."""
