"""Baselines, scores with intervals, the choice of λ, and ablations."""
