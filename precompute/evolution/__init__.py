"""Ensembles evolved by out-of-bag fitness, after Merrill and Huang."""
