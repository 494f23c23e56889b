from hpcpkg.package import PythonPackage, depends_on, license, wheels


class PyMarkdownItPy(PythonPackage):
    """Parses CommonMark."""

    homepage = "https://github.com/executablebooks/markdown-it-py"
    import_modules = ("markdown_it",)

    license("MIT")

    wheels("""
        markdown_it_py-4.4.0-py3-none-any.whl
            54aabf22be5c222fb6267aa11bed4c616658c7cee1ba0dc9bd87a1e3258395ad
    """)

    depends_on("python@3.10:", type=("build", "run"))
    depends_on("py-mdurl@0.1:0", type=("build", "run"))
