from hpcpkg.package import PythonPackage, depends_on, license, wheels


class PyNetworkx(PythonPackage):
    """Graphs and their algorithms."""

    homepage = "https://networkx.org"

    license("BSD-3-Clause")

    wheels("""
        networkx-3.4.2-py3-none-any.whl
            df5d4365b724cf81b8c6a7312509d0c22386097011ad1abe274afd5e9d3bbc5f
    """)

    depends_on("python@3.10:", type=("build", "run"))
