"""The scores and summaries behind `benchmarks.shifts`."""
