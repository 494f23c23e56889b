from hpcpkg.package import PythonPackage, depends_on, license, wheels


class PyIdna(PythonPackage):
    """Encodes international domain names."""

    homepage = "https://github.com/kjd/idna"

    license("BSD-3-Clause")

    wheels("""
        idna-3.22-py3-none-any.whl
            31a31af1332d71003834bba75d6ace36b5c68932a27e803d745d3fb0e78988e4
    """)

    depends_on("python@3.10:", type=("build", "run"))
