from hpcpkg.package import PythonPackage, depends_on, license, wheels


class PyGooglePasta(PythonPackage):
    """Rewrites Python code and keeps its layout."""

    homepage = "https://github.com/google/pasta"
    import_modules = ("pasta",)

    license("Apache-2.0")

    wheels("""
        google_pasta-0.2.0-py2-none-any.whl
            4612951da876b1a10fe3960d7226f0c7682cf901e16ac06e473b267a5afa8954
    """)

    depends_on("py-six", type=("build", "run"))
