"""What a score is, and the paired bootstrap."""
