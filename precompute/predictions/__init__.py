"""Studies from predictions made elsewhere, and predictions for new rows."""
