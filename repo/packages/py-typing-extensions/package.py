from hpcpkg.package import PythonPackage, depends_on, license, wheels


class PyTypingExtensions(PythonPackage):
    """New features of the typing module, for older Pythons."""

    homepage = "https://github.com/python/typing_extensions"

    license("PSF-2.0")

    wheels("""
        typing_extensions-4.16.0-py3-none-any.whl
            481caa481374e813c1b176ada14e97f1f67a4539ce9cfeb3f350d78d6370c2e8
    """)

    depends_on("python@3.9:", type=("build", "run"))
