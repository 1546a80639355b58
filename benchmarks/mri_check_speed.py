"""`mri check` as a whole process, beside MRQy 0.0.3 on the same file."""

import argparse
import shutil
import subprocess
import tempfile
from pathlib import Path

import dcm2niix
from timing import SCANWORTHY, measure

import scanworthy

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("data", type=Path)
parser.add_argument("--mrqy-python", type=Path, help="a Python that has mrqy==0.0.3")
options = parser.parse_args()
data = options.data.resolve()
dicom = data / "mri-files" / "philips-mprage-dicom"


def check(*arguments, repeats=3):
    return measure([*SCANWORTHY, "mri", "check", *arguments, "--out", "out"], repeats)


print("| job | CPU s | wall s | peak MB | MRQy's CPU s | ratio |\n| --- | --- | --- | --- | --- | --- |")
with tempfile.TemporaryDirectory() as scratch:
    colin, philips = Path(scratch, "colin", "head.nii.gz"), Path(scratch, "philips", "head.nii.gz")
    colin.parent.mkdir()
    philips.parent.mkdir()
    shutil.copy(Path(scanworthy.__file__).parent / "mri" / "sample" / "colin27.nii.gz", colin)
    subprocess.run(
        [dcm2niix.bin, "-z", "i", "-b", "n", "-f", "head", "-o", philips.parent, dicom],
        check=True,
        capture_output=True,
    )
    for name, scan in (("Colin27, 181 x 217 x 181", colin), ("Philips, 170 x 256 x 256", philips)):
        ours = check(scan, repeats=5)
        if not options.mrqy_python:
            print(f"| {name}, with its report | {ours} | | |")
            continue
        peer = measure([options.mrqy_python.absolute(), "-m", "mrqy.QC", "out", scan.parent], repeats=1)
        print(
            f"| {name}, with its report | {ours} | {peer.cpu_s:.1f} | {peer.cpu_s / ours.cpu_s:.1f}x |",
            flush=True,
        )
    print(f"| Philips, `--no-report` | {check(philips, '--no-report')} | | |")
    print(f"| Philips, `--maps` | {check(philips, '--maps')} | | |")
    print(
        f"| Philips, `mri simulate`, motion | {measure([*SCANWORTHY, 'mri', 'simulate', philips, 'o.nii.gz', '--artefact', 'motion=0.5'], 1)} | | |"
    )
    for index in range(20):
        philips.with_name(f"{index}.nii.gz").symlink_to(philips)
    print(f"| 21 such heads, `--no-report` | {check(philips.parent, '--no-report', repeats=1)} | | |")
print(f"| Philips, as 170 DICOM files | {check(dicom)} | | |")
print(f"| `demo` | {measure([*SCANWORTHY, 'demo'], 1)} | | |")
print(f"| `--help` | {measure([*SCANWORTHY, '--help'])} | | |")
