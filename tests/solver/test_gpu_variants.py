"""The solver treats a variant as a GPU architecture because of its declaration, not its name."""

import pytest

from hpcpkg.base.errors import HpcpkgError
from support.solver import HOST, catalog_of, problem_for, solve_and_check


def gpu_variant(name, gpu="", values=("70", "80", "90")):
    return f"variant({name!r}, values=any_combination_of(*{values}), sticky=True, gpu={gpu!r})\n"


@pytest.fixture
def catalog(tmp_path):
    amd = gpu_variant("amdgpu_target", values=("gfx90a", "gfx942", "gfx90a:xnack+"))
    auto = 'variant("amdgpu_target", default="auto", values=("auto", "gfx90a"), multi=True)\n'
    needs = "".join(f"depends_on({name!r})\n" for name in ("lib", "implicit", "plain", "rocblas"))
    recipes = {
        "app": gpu_variant("sm", "nvidia") + amd + needs,
        "lib": gpu_variant("sm", "nvidia"),
        "implicit": gpu_variant("cuda_arch"),
        "plain": gpu_variant("sm"),
        "rocblas": amd,
        "rocfft": auto,
        "hipfft": auto + 'depends_on("rocfft")',
        "strict": amd + 'conflicts("amdgpu_target=none")',
    }
    return catalog_of(tmp_path, recipes)


def archs(problem):
    nodes = solve_and_check(problem).graph.in_order()
    return {(n.name, *value) for n in nodes for value in n.variants.values() if value != ("none",)}


def test_a_roots_architecture_reaches_the_variants_of_its_kind(catalog):
    found = archs(problem_for(catalog, "app sm=70"))
    assert found == {("app", "70"), ("lib", "70"), ("implicit", "70")}
    found = archs(problem_for(catalog, "app amdgpu_target=gfx942"))
    assert found == {("app", "gfx942"), ("rocblas", "gfx942")}


def test_the_machines_gpus_are_the_default_and_limit_reuse(catalog):
    installed = [solve_and_check(problem_for(catalog, "lib sm=70")).graph]
    host = HOST._replace(cuda_arch=("90",))

    assert archs(problem_for(catalog, "lib", installed)) == {("lib", "70")}
    assert archs(problem_for(catalog, "lib", installed, host)) == {("lib", "90")}
    assert archs(problem_for(catalog, "plain", host=host)) == set()


def test_amds_gpus_are_the_default_and_limit_reuse_too(catalog):
    installed = [solve_and_check(problem_for(catalog, "rocblas amdgpu_target=gfx942")).graph]
    host = HOST._replace(amdgpu_target=("gfx90a:xnack+",))

    assert archs(problem_for(catalog, "rocblas", installed)) == {("rocblas", "gfx942")}
    found = archs(problem_for(catalog, "app", installed, host))
    assert found == {("app", "gfx90a:xnack+"), ("rocblas", "gfx90a:xnack+")}


def test_a_value_that_names_no_gpu_stays_with_its_root(catalog):
    found = archs(problem_for(catalog, "hipfft ^rocfft amdgpu_target=gfx90a"))
    assert found == {("hipfft", "auto"), ("rocfft", "gfx90a")}


@pytest.mark.parametrize(
    ("request_", "advice"),
    [
        ("lib sm=V100", "by its compute capability: 70 (V100)"),
        ("rocblas amdgpu_target=MI250", "by its LLVM target: gfx90a (MI250)"),
        ("strict", "hpcpkg spec strict amdgpu_target=gfx90a"),
    ],
)
def test_advice_follows_the_kind(catalog, request_, advice):
    with pytest.raises(HpcpkgError) as caught:
        solve_and_check(problem_for(catalog, request_))
    assert advice in caught.value.hint + caught.value.command


def test_an_unknown_kind_is_refused(tmp_path):
    with pytest.raises(HpcpkgError) as caught:
        catalog_of(tmp_path, {"app": gpu_variant("sm", "nvida")}).info("app")
    assert "gpu must be nvidia or amd, not 'nvida'" in " ".join(caught.value.details)
