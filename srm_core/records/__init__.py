"""What evolution and gates record, as precompute writes it and the app reads it."""
