from hpcpkg.package import PythonPackage, depends_on, license, wheels


class PyGooglePasta(PythonPackage):
    """Rewrites Python code and keeps its layout."""

    homepage = "https://github.com/google/pasta"
    import_modules = ("pasta",)

    license("Apache-2.0")

    wheels("""
        google_pasta-0.2.0-py3-none-any.whl
            b32482794a366b5366a32c92a9a9201b107821889935a02b3e51f6b432ea84ed
    """)

    depends_on("py-six", type=("build", "run"))
