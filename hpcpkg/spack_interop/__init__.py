"""``import spack`` and ``export spack``: exchanges settings and installs through Spack's files."""
