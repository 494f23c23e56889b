from hpcpkg.package import PythonPackage, depends_on, license, wheels


class PyPackaging(PythonPackage):
    """Parses Python's versions, requirements and wheel tags."""

    homepage = "https://github.com/pypa/packaging"
    import_modules = ("packaging.version",)

    license("Apache-2.0 OR BSD-2-Clause")

    wheels("""
        packaging-26.4-py3-none-any.whl
            81383611a09c1bc0b08b76e0fd5829d7c6824c65b27a6aee339da133f4233ea2
    """)

    depends_on("python@3.10:", type=("build", "run"))
