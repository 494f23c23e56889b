from hpcpkg.package import PythonPackage, default_args, depends_on, license, wheels


class PyRich(PythonPackage):
    """Colour, tables and progress bars in a terminal."""

    homepage = "https://github.com/Textualize/rich"
    import_modules = ("rich.markdown",)

    license("MIT")

    wheels("""
        rich-15.0.0-py3-none-any.whl
            33bd4ef74232fb73fe9279a257718407f169c09b78a87ad3d296f548e27de0bb
    """)

    with default_args(type=("build", "run")):
        depends_on("python@3.9:")
        depends_on("py-markdown-it-py@2.2:")
        depends_on("py-pygments@2.13:2")
