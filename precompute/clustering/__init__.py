"""Clusters of rows as environments."""
