"""Upstream's wheels: each file's name, then its sha256."""

WHEELS = """
numpy-2.3.5-cp311-cp311-manylinux_2_27_x86_64.manylinux_2_28_x86_64.whl
    8cba086a43d54ca804ce711b2a940b16e452807acebe7852ff327f1ecd49b0d4
numpy-2.3.5-cp312-cp312-manylinux_2_27_x86_64.manylinux_2_28_x86_64.whl
    0d8163f43acde9a73c2a33605353a4f1bc4798745a8b1d73183b28e5b435ae28
numpy-2.3.5-cp313-cp313-manylinux_2_27_x86_64.manylinux_2_28_x86_64.whl
    11e06aa0af8c0f05104d56450d6093ee639e15f24ecf62d417329d06e522e017
numpy-2.3.5-cp314-cp314-manylinux_2_27_x86_64.manylinux_2_28_x86_64.whl
    fffe29a1ef00883599d1dc2c51aa2e5d80afe49523c261a74933df395c15c520
numpy-2.3.5-cp311-cp311-manylinux_2_27_aarch64.manylinux_2_28_aarch64.whl
    3095bdb8dd297e5920b010e96134ed91d852d81d490e787beca7e35ae1d89cf7
numpy-2.3.5-cp312-cp312-manylinux_2_27_aarch64.manylinux_2_28_aarch64.whl
    8b973c57ff8e184109db042c842423ff4f60446239bd585a5131cc47f06f789d
numpy-2.3.5-cp313-cp313-manylinux_2_27_aarch64.manylinux_2_28_aarch64.whl
    9c75442b2209b8470d6d5d8b1c25714270686f14c749028d2199c54e29f20b4d
numpy-2.3.5-cp314-cp314-manylinux_2_27_aarch64.manylinux_2_28_aarch64.whl
    727fd05b57df37dc0bcf1a27767a3d9a78cbbc92822445f32cc3436ba797337b
numpy-2.2.6-cp310-cp310-manylinux_2_17_x86_64.manylinux2014_x86_64.whl
    fc7b73d02efb0e18c000e9ad8b83480dfcd5dfd11065997ed4c6747470ae8915
numpy-2.2.6-cp311-cp311-manylinux_2_17_x86_64.manylinux2014_x86_64.whl
    ba10f8411898fc418a521833e014a77d3ca01c15b0c6cdcce6a0d2897e6dbbdf
numpy-2.2.6-cp312-cp312-manylinux_2_17_x86_64.manylinux2014_x86_64.whl
    fd83c01228a688733f1ded5201c678f0c53ecc1006ffbc404db9f7a899ac6249
numpy-2.2.6-cp313-cp313-manylinux_2_17_x86_64.manylinux2014_x86_64.whl
    1bc23a79bfabc5d056d106f9befb8d50c31ced2fbc70eedb8155aec74a45798f
numpy-2.2.6-cp310-cp310-manylinux_2_17_aarch64.manylinux2014_aarch64.whl
    efd28d4e9cd7d7a8d39074a4d44c63eda73401580c5c76acda2ce969e0a38e83
numpy-2.2.6-cp311-cp311-manylinux_2_17_aarch64.manylinux2014_aarch64.whl
    b64d8d4d17135e00c8e346e0a738deb17e754230d7e0810ac5012750bbd85a5a
numpy-2.2.6-cp312-cp312-manylinux_2_17_aarch64.manylinux2014_aarch64.whl
    f2618db89be1b4e05f7a1a847a9c1c0abd63e63a1607d892dd54668dd92faf87
numpy-2.2.6-cp313-cp313-manylinux_2_17_aarch64.manylinux2014_aarch64.whl
    f92729c95468a2f4f15e9bb94c432a9229d0d50de67304399627a943201baa2f
"""
