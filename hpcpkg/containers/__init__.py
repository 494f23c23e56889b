"""Container images of an environment: their definitions, build contexts and contents."""
