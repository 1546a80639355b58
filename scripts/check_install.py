"""Installs the base package from a built wheel and from a git URL, and uses it outside the checkout, offline."""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
# Every process of the new environment, workers too, refuses to connect anywhere.
OFFLINE = """
import sys
def refuse(event, arguments):
    if event == "socket.connect":
        raise RuntimeError("The base install tried to use the network.")
sys.addaudithook(refuse)
"""


def run(*command, **options):
    return subprocess.run(list(map(str, command)), check=True, **options)


def install(requirement, folder, python):
    run("uv", "venv", "--quiet", "--python", python, folder)
    run("uv", "pip", "install", "--quiet", "--python", folder, "--constraints", ROOT / "requirements.lock", requirement)
    packages = next(folder.glob("[lL]ib/**/site-packages"))
    assert not (packages / "torch").exists()
    (packages / "offline.py").write_text(OFFLINE)
    (packages / "offline.pth").write_text("import offline\n")
    return shutil.which("scanworthy", path=folder / ("Scripts" if os.name == "nt" else "bin"))


def use(scanworthy, work, walkthrough):
    work.mkdir()
    for command in (
        ["demo", "--out", "demo"],
        ["mri", "simulate", "demo/demo-scans/colin27.nii.gz", "noisy.nii.gz", "--artefact", "noise=0.5"],
        ["mri", "check", "noisy.nii.gz", "--out", "qc", "--maps"],
        ["fetal", "check", walkthrough / "new", "--out", "fetal"],
        ["rank", "score", walkthrough / "new", "--model", walkthrough / "model", "--out", "scores.csv", "--report"],
    ):
        run(scanworthy, *command, cwd=work)
    annotate = [scanworthy, "rank", "annotate", walkthrough / "new", "--study", "study", "--no-browser"]
    with subprocess.Popen(annotate, cwd=work, stderr=subprocess.PIPE, text=True) as server:
        serving = any("Ctrl-C" in line for line in server.stderr)
        server.kill()
    assert serving
    refusal = subprocess.run([scanworthy, "rank", "train", "a.csv", "--out", "m"], capture_output=True, text=True)
    assert 'pip install "scanworthy[train] @ ' in refusal.stderr, refusal.stderr


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--python", default=sys.executable, help="the Python to install into")
python = parser.parse_args().python
with tempfile.TemporaryDirectory() as name:
    scratch = Path(name)
    run(
        sys.executable,
        ROOT / "examples" / "rank_walkthrough.py",
        scratch / "walkthrough",
        "--encoder",
        "fetal",
        capture_output=True,
    )
    run("uv", "build", "--quiet", "--wheel", "--out-dir", scratch, ROOT)
    requirements = {"wheel": next(scratch.glob("*.whl"))}
    if (ROOT / ".git").exists():
        requirements["git"] = f"scanworthy @ git+{ROOT.as_uri()}"
    for kind, requirement in requirements.items():
        use(install(requirement, scratch / kind, python), scratch / f"{kind}-work", scratch / "walkthrough")
        print(f"The base install from the {kind} works.")
