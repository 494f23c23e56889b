from hpcpkg.package import PythonPackage, license, wheels


class PyWrapt(PythonPackage):
    """Decorators and proxies that keep what they wrap intact."""

    homepage = "https://github.com/GrahamDumpleton/wrapt"

    license("BSD-2-Clause")

    wheels("""
        wrapt-2.5.2-py3-none-any.whl
            61eb54e9540ea522c2c4752a57549a83d3c67e6704ed708403d28e067aaf90f0
    """)
