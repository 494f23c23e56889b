"""Upstream's wheels: each file's name, then its sha256."""

WHEELS = """
scipy-1.16.3-cp311-cp311-manylinux2014_x86_64.manylinux_2_17_x86_64.whl
    0151a0749efeaaab78711c78422d413c583b8cdd2011a3c1d6c794938ee9fdb2
scipy-1.16.3-cp312-cp312-manylinux2014_x86_64.manylinux_2_17_x86_64.whl
    72d1717fd3b5e6ec747327ce9bda32d5463f472c9dce9f54499e81fbd50245a1
scipy-1.16.3-cp313-cp313-manylinux2014_x86_64.manylinux_2_17_x86_64.whl
    7dc1360c06535ea6116a2220f760ae572db9f661aba2d88074fe30ec2aa1ff88
scipy-1.16.3-cp314-cp314-manylinux2014_x86_64.manylinux_2_17_x86_64.whl
    d3837938ae715fc0fe3c39c0202de3a8853aff22ca66781ddc2ade7554b7e2cc
scipy-1.16.3-cp311-cp311-manylinux2014_aarch64.manylinux_2_17_aarch64.whl
    532fb5ad6a87e9e9cd9c959b106b73145a03f04c7d57ea3e6f6bb60b86ab0876
scipy-1.16.3-cp312-cp312-manylinux2014_aarch64.manylinux_2_17_aarch64.whl
    0553371015692a898e1aa858fed67a3576c34edefa6b7ebdb4e9dde49ce5c203
scipy-1.16.3-cp313-cp313-manylinux2014_aarch64.manylinux_2_17_aarch64.whl
    0c3b4dd3d9b08dbce0f3440032c52e9e2ab9f96ade2d3943313dfe51a7056959
scipy-1.16.3-cp314-cp314-manylinux2014_aarch64.manylinux_2_17_aarch64.whl
    8b3c820ddb80029fe9f43d61b81d8b488d3ef8ca010d15122b152db77dc94c22
scipy-1.15.3-cp310-cp310-manylinux_2_17_x86_64.manylinux2014_x86_64.whl
    9e2abc762b0811e09a0d3258abee2d98e0c703eee49464ce0069590846f31d40
scipy-1.15.3-cp311-cp311-manylinux_2_17_x86_64.manylinux2014_x86_64.whl
    39cb9c62e471b1bb3750066ecc3a3f3052b37751c7c3dfd0fd7e48900ed52982
scipy-1.15.3-cp312-cp312-manylinux_2_17_x86_64.manylinux2014_x86_64.whl
    271e3713e645149ea5ea3e97b57fdab61ce61333f97cfae392c28ba786f9bb49
scipy-1.15.3-cp313-cp313-manylinux_2_17_x86_64.manylinux2014_x86_64.whl
    c9deabd6d547aee2c9a81dee6cc96c6d7e9a9b1953f74850c179f91fdc729cb7
scipy-1.15.3-cp310-cp310-manylinux_2_17_aarch64.manylinux2014_aarch64.whl
    263961f658ce2165bbd7b99fa5135195c3a12d9bef045345016b8b50c315cb82
scipy-1.15.3-cp311-cp311-manylinux_2_17_aarch64.manylinux2014_aarch64.whl
    721d6b4ef5dc82ca8968c25b111e307083d7ca9091bc38163fb89243e85e3889
scipy-1.15.3-cp312-cp312-manylinux_2_17_aarch64.manylinux2014_aarch64.whl
    c05045d8b9bfd807ee1b9f38761993297b10b245f012b11b13b91ba8945f7e45
scipy-1.15.3-cp313-cp313-manylinux_2_17_aarch64.manylinux2014_aarch64.whl
    79167bba085c31f38603e11a267d862957cbb3ce018d8b38f79ac043bc92d825
"""
