"""What every layer needs: errors, progress reports, safe file writes."""
