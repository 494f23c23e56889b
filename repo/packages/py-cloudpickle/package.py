from hpcpkg.package import PythonPackage, license, wheels


class PyCloudpickle(PythonPackage):
    """Pickles functions and classes, to send them to other processes."""

    homepage = "https://github.com/cloudpipe/cloudpickle"

    license("BSD-3-Clause")

    wheels("""
        cloudpickle-3.1.3-py3-none-any.whl
            1654f4f18e416447210a63c5c25a135d65a292156aa5fa519dfa4baf7726dddb
    """)
