from hpcpkg.package import PythonPackage, license, wheels


class PyGast(PythonPackage):
    """A syntax tree that is the same for every version of Python."""

    homepage = "https://github.com/serge-sans-paille/gast"

    license("BSD-3-Clause")

    wheels("""
        gast-0.7.0-py3-none-any.whl
            99cbf1365633a74099f69c59bd650476b96baa5ef196fec88032b00b31ba36f7
    """)
