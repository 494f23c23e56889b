"""Upstream's wheels: each file's name, then its sha256."""

WHEELS = """
pyyaml-6.0.5-cp310-cp310-manylinux2014_x86_64.manylinux_2_17_x86_64.manylinux_2_28_x86_64.whl
    b8af7b47814023c0a0be0a7d33e1d33100c02d11a3adbd77c04eb9e1d25c32b6
pyyaml-6.0.5-cp311-cp311-manylinux2014_x86_64.manylinux_2_17_x86_64.manylinux_2_28_x86_64.whl
    de71486f7196b2a0300b1df9688baefd98f4795ef18d9b67d0b284a62bec6fae
pyyaml-6.0.5-cp312-cp312-manylinux2014_x86_64.manylinux_2_17_x86_64.manylinux_2_28_x86_64.whl
    16aa9de7f6e3f71936a4bd131b00fe968a35c5964ae7a2af6395c69686860426
pyyaml-6.0.5-cp313-cp313-manylinux2014_x86_64.manylinux_2_17_x86_64.manylinux_2_28_x86_64.whl
    7ff4001d34d9ff63ad938638843db68848258d6c7f5d3590b2fd95ace847002e
pyyaml-6.0.5-cp314-cp314-manylinux2014_x86_64.manylinux_2_17_x86_64.manylinux_2_28_x86_64.whl
    33a42822785818bfb7622680a044ac602ff6552c4fd42b126d6ffeee0829e041
pyyaml-6.0.5-cp310-cp310-manylinux2014_aarch64.manylinux_2_17_aarch64.manylinux_2_28_aarch64.whl
    02659ca813c5fcd9927f99c156c02f0f350a779be99147391bc6180466729e3f
pyyaml-6.0.5-cp311-cp311-manylinux2014_aarch64.manylinux_2_17_aarch64.manylinux_2_28_aarch64.whl
    0d383bcd79d1279fb7930ba3067be8c8456636d2e0c58da5f80e9207f35046a5
pyyaml-6.0.5-cp312-cp312-manylinux2014_aarch64.manylinux_2_17_aarch64.manylinux_2_28_aarch64.whl
    aabd838ca752102019b47c6306198daae637831f1baa181ffbeb6d4f14ac612d
pyyaml-6.0.5-cp313-cp313-manylinux2014_aarch64.manylinux_2_17_aarch64.manylinux_2_28_aarch64.whl
    3979ce0c178aac8e75a6b4f03df9a6fe9d1f0a69b641b820c096ac0c19d96a36
pyyaml-6.0.5-cp314-cp314-manylinux2014_aarch64.manylinux_2_17_aarch64.manylinux_2_28_aarch64.whl
    e89399a0b45571b040cc90c71e88749f99681a15f04e42b74a59181bfbbcd9aa
"""
