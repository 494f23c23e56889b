from hpcpkg.package import PythonPackage, depends_on, license, wheels


class PyAstunparse(PythonPackage):
    """Turns Python syntax trees back into source code."""

    homepage = "https://github.com/simonpercivall/astunparse"

    license("BSD-3-Clause AND Python-2.0")

    wheels("""
        astunparse-1.6.3-py2.py3-none-any.whl
            c2652417f2c8b5bb325c885ae329bdf3f86424075c4fd1a128674bc6fba4b8e8
    """)

    depends_on("py-six@1.6.1:1", type=("build", "run"))
