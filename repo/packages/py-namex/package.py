from hpcpkg.package import PythonPackage, license, wheels


class PyNamex(PythonPackage):
    """Separates a package's public names from its source layout."""

    homepage = "https://github.com/fchollet/namex"

    license("Apache-2.0")

    wheels("""
        namex-0.1.0-py3-none-any.whl
            e2012a474502f1e2251267062aae3114611f07df4224b6e06334c57b0f2ce87c
    """)
