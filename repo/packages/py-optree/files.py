"""Upstream's wheels: each file's name, then its sha256."""

WHEELS = """
optree-0.20.0-cp310-cp310-manylinux_2_27_x86_64.manylinux_2_28_x86_64.whl
    4fcebed2ae8ff91dafc958e554bfde0e0ce3974d869eeb75da14b984854b6ce2
optree-0.20.0-cp311-cp311-manylinux_2_27_x86_64.manylinux_2_28_x86_64.whl
    cd49b5a6066ebb027b37afa19f02d77e33067f33b0d5b7602b537e6892789d00
optree-0.20.0-cp312-cp312-manylinux_2_27_x86_64.manylinux_2_28_x86_64.whl
    5c4ed341ea1ee7eb04eff01527b88a868cb19aac672a667e0aefadf7d14c0260
optree-0.20.0-cp313-cp313-manylinux_2_27_x86_64.manylinux_2_28_x86_64.whl
    d1034c2cc02ec12ed413727664f015a681e2eea551e05640951b05b06c07f084
optree-0.20.0-cp314-cp314-manylinux_2_27_x86_64.manylinux_2_28_x86_64.whl
    f8a155152d8ad308d7e00016a23c0928f4a3feb516b9ee5af7e52761a61e25f3
optree-0.20.0-cp310-cp310-manylinux_2_26_aarch64.manylinux_2_28_aarch64.whl
    a0c4614f0de44fd6bdedc676e903411afebd6ce2fd25878992ff1159538bfb36
optree-0.20.0-cp311-cp311-manylinux_2_26_aarch64.manylinux_2_28_aarch64.whl
    90e0d2e4c052fa1c2e35720e4b998c972d32bfe52647957f73bb1a9d3d958c78
optree-0.20.0-cp312-cp312-manylinux_2_26_aarch64.manylinux_2_28_aarch64.whl
    7ce0418dac7763358e96bacc7d586cfc5b820af2c7c17d1e48331edc806e1f12
optree-0.20.0-cp313-cp313-manylinux_2_26_aarch64.manylinux_2_28_aarch64.whl
    29146b4fbb660dd01235c903ff30c4c56f49b6c4452efcde5ec1a0583d3e4e75
optree-0.20.0-cp314-cp314-manylinux_2_26_aarch64.manylinux_2_28_aarch64.whl
    1adb881b8759153f2b6cef683ad0ed1a731a11a7c1e2d8518585ff9b3e242399
"""
