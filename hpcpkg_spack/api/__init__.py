"""Our implementation of Spack's Package API. ``namespace`` gathers what recipes import."""
