from hpcpkg.package import PythonPackage, depends_on, license, wheels


class PyFsspec(PythonPackage):
    """One interface to local and remote file systems."""

    homepage = "https://github.com/fsspec/filesystem_spec"

    license("BSD-3-Clause")

    wheels("""
        fsspec-2026.9.0-py3-none-any.whl
            8dd6e646e99ea382bd85f97a45e6b526a442d79423a7dc673f1e2756d05fcb5f
    """)

    depends_on("python@3.10:", type=("build", "run"))
