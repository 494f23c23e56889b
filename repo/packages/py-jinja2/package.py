from hpcpkg.package import PythonPackage, depends_on, license, wheels


class PyJinja2(PythonPackage):
    """Fills in text templates."""

    homepage = "https://github.com/pallets/jinja"

    license("BSD-3-Clause")

    wheels("""
        jinja2-3.1.6-py3-none-any.whl
            85ece4451f492d0c13c5dd7c13a64681a86afae63a5f347908daf103ce6d2f67
    """)

    depends_on("py-markupsafe@2:", type=("build", "run"))
