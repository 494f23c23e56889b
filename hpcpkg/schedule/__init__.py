"""Plans an install, runs its steps in parallel, and reports progress as events."""
