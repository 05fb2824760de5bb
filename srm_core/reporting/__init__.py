"""What leaves the app as a file: the weights, and the offline report."""
