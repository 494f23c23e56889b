from hpcpkg.package import PythonPackage, license, wheels


class PyCertifi(PythonPackage):
    """Mozilla's list of certificate authorities."""

    homepage = "https://github.com/certifi/python-certifi"

    license("MPL-2.0")

    wheels("""
        certifi-2026.10.19.post1-py3-none-any.whl
            1324c476b4811eff41a8bc2122cd0bbd4d9c7234c725446d99ab1612b3a7fdd2
    """)
