"""The slow stage: train pools and write studies. Use it through `python -m precompute`."""
