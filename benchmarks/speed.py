"""Times every feature, through the command line, Python and the browser."""

import argparse
import subprocess
import sys
from pathlib import Path

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("data", type=Path)
parser.add_argument("--mrqy-python", help="a Python that has mrqy==0.0.3; without it, that peer is left out")
options = parser.parse_args()
SCRIPTS = {
    "mri_check_speed": [options.data, *(["--mrqy-python", options.mrqy_python] if options.mrqy_python else [])],
    "release_speed": [options.data],
    "cohort_speed": [options.data],
    "review_speed": [options.data],
    "picture_speed": [options.data],
    "python_speed": [options.data],
    "training_speed": [options.data],
    "simulator_speed": [],
    "annotation_latency": [options.data],
}
for name, arguments in SCRIPTS.items():
    print(f"\n## {name}.py\n", flush=True)
    subprocess.run([sys.executable, Path(__file__).with_name(f"{name}.py"), *arguments], check=True)
