from hpcpkg.package import PythonPackage, license, wheels


class PyMpmath(PythonPackage):
    """Floating-point arithmetic at any precision."""

    homepage = "https://mpmath.org"

    license("BSD-3-Clause")

    wheels("""
        mpmath-1.3.0-py3-none-any.whl
            a0b2b9fe80bbcd81a6647ff13108738cfb482d481d826cc0e02f5b35e5c88d2c
    """)
