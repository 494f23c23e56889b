from hpcpkg.package import PythonPackage, depends_on, license, wheels


class PySympy(PythonPackage):
    """Symbolic mathematics."""

    homepage = "https://sympy.org"

    license("BSD-3-Clause")

    wheels("""
        sympy-1.14.0-py3-none-any.whl
            e091cc3e99d2141a0ba2847328f5479b05d94a6635cb96148ccb3f34671bd8f5
    """)

    depends_on("python@3.9:", type=("build", "run"))
    depends_on("py-mpmath@1.1:1.3", type=("build", "run"))
