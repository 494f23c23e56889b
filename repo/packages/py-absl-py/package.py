from hpcpkg.package import PythonPackage, depends_on, license, wheels


class PyAbslPy(PythonPackage):
    """Abseil's flags, logging and application start-up for Python."""

    homepage = "https://github.com/abseil/abseil-py"
    import_modules = ("absl.flags",)

    license("Apache-2.0")

    wheels("""
        absl_py-2.5.1-py3-none-any.whl
            721200f2f0e9960f2ca9dc3a2a706b201f5f75d812c158f059cbbe29eeafbdb8
    """)

    depends_on("python@3.10:", type=("build", "run"))
