"""Upstream's wheels: each file's name, then its sha256."""

WHEELS = """
cffi-2.1.1-cp310-cp310-manylinux2014_x86_64.manylinux_2_17_x86_64.whl
    194cffa889098ced9976c3fc6340305e43f6303657d298da55366907c05c22d6
cffi-2.1.1-cp311-cp311-manylinux2014_x86_64.manylinux_2_17_x86_64.whl
    34e261f78cb6ceaaa36f42f2613f4380d94d9c759a9c73c769ee6e0247364632
cffi-2.1.1-cp312-cp312-manylinux2014_x86_64.manylinux_2_17_x86_64.whl
    c1453022f490d2459a11819d83ad1d586e9ff65a12ac3e705ffebd46d3685dcf
cffi-2.1.1-cp313-cp313-manylinux2014_x86_64.manylinux_2_17_x86_64.whl
    a931079504ecc49efed7744c476a5c343a92fabf66dec2db95edb1b2fdc770e2
cffi-2.1.1-cp314-cp314-manylinux2014_x86_64.manylinux_2_17_x86_64.whl
    b0431303acaea1089ad4b3e9ce4e6518193def1118d4073ca848635ee4ea2e96
cffi-2.1.1-cp310-cp310-manylinux2014_aarch64.manylinux_2_17_aarch64.whl
    5a59cc1c4442bc3d5c703bf720b51138d0bfc173618807c9ee2490a7541dd3d9
cffi-2.1.1-cp311-cp311-manylinux2014_aarch64.manylinux_2_17_aarch64.whl
    3311ed60d36f83378794e1009ac6258bafbf81f7888b4caa7b35a521e3f95813
cffi-2.1.1-cp312-cp312-manylinux2014_aarch64.manylinux_2_17_aarch64.whl
    68e62fe11f30d5ca8289242866f0a5291402d8529ca2178ab8afc5c9694ae890
cffi-2.1.1-cp313-cp313-manylinux2014_aarch64.manylinux_2_17_aarch64.whl
    f16c709686a78c727bbbf059f92b0bf41c6fc60deec706d2dc19f529175a6125
cffi-2.1.1-cp314-cp314-manylinux2014_aarch64.manylinux_2_17_aarch64.whl
    58acb8ab8e295e6c5ea12f888cbb13cf21511ef2a3303a23f4325c29d17fe5c1
"""
