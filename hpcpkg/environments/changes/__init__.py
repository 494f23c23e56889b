"""Changes an environment and undoes that: `outdated`, `upgrade`, `rollback`, and replaced roots."""
