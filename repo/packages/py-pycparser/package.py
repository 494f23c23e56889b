from hpcpkg.package import PythonPackage, depends_on, license, wheels


class PyPycparser(PythonPackage):
    """Parses C."""

    homepage = "https://github.com/eliben/pycparser"

    license("BSD-3-Clause")

    wheels("""
        pycparser-3.11-py3-none-any.whl
            51d5a8ba2be0bbe440b99d2112604c95bbbc3c2748a64260186c541e1729cd80
    """)

    depends_on("python@3.10:", type=("build", "run"))
