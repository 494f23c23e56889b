from hpcpkg.package import PythonPackage, depends_on, license, wheels


class PyUrllib3(PythonPackage):
    """Pools of HTTP connections."""

    homepage = "https://github.com/urllib3/urllib3"

    license("MIT")

    wheels("""
        urllib3-2.8.1-py3-none-any.whl
            12e17a1ecf5a4b92c85b50e43c624b039033bf0ffadb98f77cd8e53fa57b0435
    """)

    depends_on("python@3.10:", type=("build", "run"))
