"""The concretizer: turns a ``Problem`` into the best ``Graph``, or says why there is none."""
