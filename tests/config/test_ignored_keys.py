"""Keys of Spack's that cannot change a result are named in one line."""

import pytest


@pytest.mark.slow
def test_one_line_names_every_ignored_key_with_its_file_and_line(site):
    site.recipe("app")
    config = site.configure("config", "config:\n  misc_cache: /a\n  source_cache: /b\n")
    manifest = site.folder / "spack.yaml"
    manifest.write_text("spack:\n  specs: [app]\n  ci: {}\n  concretizer: {timeout: 9}\n")
    lines = site.run("-e", site.folder, "concretize").stderr.splitlines()
    (line,) = [line for line in lines if "ignored" in line]
    assert f"in {manifest}, ci (3), timeout (4)" in line
    assert f"in {config}, misc_cache (2), source_cache (3)" in line


def test_the_line_comes_before_an_error(site):
    result = site.run("-c", "config:misc_cache:/a", "location", "-i", "absent", status=1)
    first, second, *_ = result.stderr.splitlines()
    assert first.endswith("in the command line, misc_cache")
    assert second.startswith("error:")
