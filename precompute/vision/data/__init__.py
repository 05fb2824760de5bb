"""Images on disk: their layouts, splits, checks and corruptions."""
