"""The Slurm keys of a machine profile, and what becomes of them."""

import subprocess

import pytest

from hpcpkg.config.entry import ConfigError
from hpcpkg.slurm.runs import Job
from hpcpkg.slurm.submission import job_script, resource_arguments

pytestmark = pytest.mark.first_run


def arguments(site, text):
    site.configure("machines", f"machines:\n  gpu:\n    slurm: {text}\n")
    return resource_arguments(site.workspace().config.machines["gpu"].slurm)


def test_each_key_is_an_option_of_sbatch(fresh_site):
    text = (
        "{partition: [A, b], account: M12, qos: low, time: '4:00:00', cpus: 8, memory: 64G, "
        "gres: 'gpu:1', constraint: 'a|b', sbatch: [--exclusive, --comment=two $words]}"
    )
    assert arguments(fresh_site, text) == [
        *("--partition=A,b", "--account=M12", "--qos=low", "--time=4:00:00", "--cpus-per-task=8"),
        *("--mem=64g", "--gres=gpu:1", "--constraint=a|b", "--exclusive", "--comment=two $words"),
    ]


def test_more_arguments_may_be_one_line(fresh_site):
    found = arguments(fresh_site, """{sbatch: "--exclusive --comment='a b'"}""")
    assert found == ["--exclusive", "--comment=a b"]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("{partion: a}", "unknown key 'partion'"),
        ("{time: 4h}", "a time such as 4:00:00"),
        ("{memory: lots}", "a size such as 64G"),
        ("{batch: 0}", "a number above 0"),
        ("{sbatch: [--qos, low]}", "--NAME=VALUE, and found 'low'"),
        ("{sbatch: [--array=1-3]}", "--array cannot be given"),
        ('{sbatch: "--comment=it\'s"}', "a quote is not closed"),
    ],
)
def test_a_bad_value_is_refused_with_its_line(fresh_site, text, said):
    with pytest.raises(ConfigError, match=r"machines\.yaml:3") as raised:
        arguments(fresh_site, text)
    assert said in raised.value.cause


def test_text_stays_text_in_a_job_script(tmp_path):
    word = "a 'b' \"c\" $(touch d) `touch e` \\ %j\n#SBATCH --hold"
    script = job_script(["printf", "<%s>", word], Job(tmp_path / word, 3, "name", ()))
    result = subprocess.run(["sh"], input=script, cwd=tmp_path, capture_output=True, text=True)
    assert result.stdout == f"<{word}><{tmp_path / word}><3>"
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
def test_without_slurm_the_error_says_so(site):
    site.recipe("plain")
    said = site.run("install", "--executor", "slurm", "plain", env={"PATH": "/nowhere"}, status=1)
    assert "is not on PATH" in said.stderr
    assert "you have no Slurm runs" in site.run("slurm", "attach", status=1).stderr
