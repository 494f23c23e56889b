from hpcpkg.package import PythonPackage, depends_on, license, wheels


class PyWerkzeug(PythonPackage):
    """A toolkit for WSGI applications."""

    homepage = "https://github.com/pallets/werkzeug"

    license("BSD-3-Clause")

    wheels("""
        werkzeug-3.1.9-py3-none-any.whl
            6392e50c78460ba618e5b21f08a71f59c99ce99cdc6cf6e3dd7e6ccca8754fab
    """)

    depends_on("python@3.9:", type=("build", "run"))
    depends_on("py-markupsafe@2.1.1:", type=("build", "run"))
