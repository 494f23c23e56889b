from hpcpkg.package import PythonPackage, license, wheels


class PySix(PythonPackage):
    """Lets one source run on Python 2 and 3."""

    homepage = "https://github.com/benjaminp/six"

    license("MIT")

    wheels("""
        six-1.17.0-py2.py3-none-any.whl
            4721f391ed90541fddacab5acf947aa0d3dc7d27b2e1e8eda2be8970586c3274
    """)
