from hpcpkg.package import PythonPackage, license, wheels


class PyMdurl(PythonPackage):
    """Parses and formats the URLs in Markdown."""

    homepage = "https://github.com/executablebooks/mdurl"

    license("MIT")

    wheels("""
        mdurl-0.1.2-py3-none-any.whl
            84008a41e51615a49fc9966191ff91509e3c40b939176e643fd50a5c2196b8f8
    """)
