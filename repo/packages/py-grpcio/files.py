"""Upstream's wheels: each file's name, then its sha256."""

WHEELS = """
grpcio-1.86.1-cp310-cp310-manylinux2014_x86_64.manylinux_2_17_x86_64.whl
    a32fb4a644460b898c5b640242eaf3552816c17508dadceb1a4259e1b09db069
grpcio-1.86.1-cp311-cp311-manylinux2014_x86_64.manylinux_2_17_x86_64.whl
    2b1e31093e4eeab549316de186392c2c7a88fe93d62b394ebe27db2a3a6af3a6
grpcio-1.86.1-cp312-cp312-manylinux2014_x86_64.manylinux_2_17_x86_64.whl
    9c0c24336610a4a02607336b73ddd12d8751cbff6fb1d6e3ba937ef30a3bffb5
grpcio-1.86.1-cp313-cp313-manylinux2014_x86_64.manylinux_2_17_x86_64.whl
    7467fa455c4e8c930312c8270436103b91d3c06d7a5f5f90ed25d7f923fc9c29
grpcio-1.86.1-cp314-cp314-manylinux2014_x86_64.manylinux_2_17_x86_64.whl
    85e08f5c95683a33ec4ddf77a2a05c7ac1a20cc42de0a748186eca6cf5a21823
grpcio-1.86.1-cp310-cp310-manylinux2014_aarch64.manylinux_2_17_aarch64.whl
    31bbd5d215c48063a137594a8eddca474da7fca13be98d98d3d103b8d77b099a
grpcio-1.86.1-cp311-cp311-manylinux2014_aarch64.manylinux_2_17_aarch64.whl
    e5ff9b4ee0c7f7b766743eafeb9e899c9c9bf35f09300707543d9b7a2e4b89f9
grpcio-1.86.1-cp312-cp312-manylinux2014_aarch64.manylinux_2_17_aarch64.whl
    97486fc0edbdb0eaf772cc48b9d202753f4cc6d5f0256f8f709183daa18f998c
grpcio-1.86.1-cp313-cp313-manylinux2014_aarch64.manylinux_2_17_aarch64.whl
    8e291866308333d5bb3702b19efa756ef08fb140e6eb49560f01b5241bc48b4f
grpcio-1.86.1-cp314-cp314-manylinux2014_aarch64.manylinux_2_17_aarch64.whl
    d48746115f549bd54cbc24229803113b1225555abe3e6dd63c0cd1ebc45db49e
"""
