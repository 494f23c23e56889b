"""An implementation of Spack's Package API. ``namespace`` collects what recipes import."""
