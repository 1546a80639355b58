"""The simulator beside TorchIO's defaults: Colin27 at 1 mm, as a torch tensor, on one thread."""

import time

import nibabel as nib
import numpy as np
import torch
import torchio
from threadpoolctl import threadpool_limits

from scanworthy import simulate
from scanworthy.mri.cohort.demo import SAMPLE

SEEDS = 10
PEERS = {
    "motion": torchio.RandomMotion(),
    "ghosting": torchio.RandomGhosting(),
    "spike": torchio.RandomSpike(),
    "bias": torchio.RandomBiasField(),
    "noise": torchio.RandomNoise(),
    "blur": torchio.RandomBlur(),
    "wrap": None,
}


def mean_ms(corrupt):
    """The mean over seeds, since the cost depends on the kind that is drawn."""
    corrupt(SEEDS)
    start = time.process_time()
    for seed in range(SEEDS):
        torch.manual_seed(seed)
        corrupt(seed)
    return (time.process_time() - start) / SEEDS * 1000


torch.set_num_threads(1)
threadpool_limits(1)  # NumPy's BLAS, which the simulator uses on a CPU.
volume = torch.tensor(np.ascontiguousarray(nib.load(SAMPLE).get_fdata(dtype=np.float32)))
print("| artefact | scanworthy, ms | TorchIO, ms | ratio |\n| --- | --- | --- | --- |")
for name, peer in PEERS.items():
    ours = mean_ms(lambda seed, name=name: simulate.corrupt(volume, {name: 0.5}, seed=seed))
    theirs = peer and mean_ms(lambda seed, peer=peer: peer(volume[None]))
    print(
        f"| {name} | {ours:.0f} | " + (f"{theirs:.0f} | {theirs / ours:.1f}x |" if peer else "none | |"),
        flush=True,
    )
