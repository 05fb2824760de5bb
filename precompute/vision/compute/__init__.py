"""Training and inference, with a cache of finished work."""
