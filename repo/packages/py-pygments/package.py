from hpcpkg.package import PythonPackage, depends_on, license, wheels


class PyPygments(PythonPackage):
    """Highlights source code."""

    homepage = "https://pygments.org"

    license("BSD-2-Clause")

    wheels("""
        pygments-2.21.1-py3-none-any.whl
            25abec17e464ad42ce80606a0f2f9d9097c59868e168ec41f28620c1d74f15e6
    """)

    depends_on("python@3.9:", type=("build", "run"))
