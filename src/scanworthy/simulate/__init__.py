"""MRI artefacts from k-space physics, for NumPy arrays and torch tensors on any device.

`corrupt` is `draw` followed by `replay`. What `draw` returns is plain data in millimetres and degrees,
so it can be stored, changed, or applied to another volume.
"""

from scanworthy.artefacts import ARTEFACTS
from scanworthy.simulate.bias import Bias
from scanworthy.simulate.blur import Blur
from scanworthy.simulate.ghosting import Ghosting
from scanworthy.simulate.motion import Motion
from scanworthy.simulate.noise import Noise
from scanworthy.simulate.plan import Plan, corrupt, draw, plan_from_json, plan_to_json, replay
from scanworthy.simulate.spike import Spike
from scanworthy.simulate.tremor import Tremor
from scanworthy.simulate.wrap import DroppedLines, FoldOver

__all__ = [
    "ARTEFACTS",
    "Bias",
    "Blur",
    "DroppedLines",
    "FoldOver",
    "Ghosting",
    "Motion",
    "Noise",
    "Plan",
    "Spike",
    "Tremor",
    "corrupt",
    "draw",
    "plan_from_json",
    "plan_to_json",
    "replay",
]
