"""`hpcpkg arch`."""

import pytest


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("", "linux-{os}-neoverse_v2"),
        ("-b -t", "neoverse_v2"),
        ("-p", "linux"),
        ("-o", "{os}"),
        ("-g", "armv9.0a"),
        ("--generic", "linux-{os}-armv9.0a"),
        ("--family -t", "aarch64"),
        ("-f", "linux-{os}-{target}"),
    ],
)
def test_the_parts_of_a_profiles_architecture(site, hpcpkg, options, expected):
    site.configure("machines", "machines: {grace: {target: neoverse_v2}}")
    expected = expected.format(**site.workspace().local_host.platform._asdict())
    assert hpcpkg(f"arch --machine grace {options}").out == f"{expected}\n"


def test_without_a_profile_it_is_this_node(site, hpcpkg):
    assert hpcpkg("arch").out == f"{site.workspace().local_host.platform}\n"
    assert "not allowed with" in hpcpkg("arch -o -t", status=2).err


def test_the_known_targets_are_listed_by_vendor(hpcpkg):
    amd = hpcpkg("arch --known-targets").out.partition("AuthenticAMD - x86_64\n")[2]
    names = amd.partition(" - ")[0].split()
    assert names.index("zen2") < names.index("zen3") and "haswell" not in names
