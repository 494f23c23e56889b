"""What every layer needs: errors, safe file operations, records, caches, locks and programs."""
