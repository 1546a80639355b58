"""Every way to learn a ranking, by name."""

from collections.abc import Callable
from functools import partial

from scanworthy.rank.training import kernels, losses, neural
from scanworthy.rank.training.dataset import Dataset
from scanworthy.rank.training.networks.scorer import Scorer

DEFAULT = "gaussian-process"
PUBLISHED = "orbnet-paper"
NEEDS_LADDERS = "rankiqa"

METHODS: dict[str, Callable[[Dataset, int], Scorer]] = {
    DEFAULT: kernels.fit_process,
    "ridge": kernels.fit_ridge,
    "orbnet": partial(neural.fit_tuned, None),
    PUBLISHED: neural.fit_published,
    "ranknet": partial(neural.fit_tuned, losses.ranknet),
    "hinge": partial(neural.fit_tuned, losses.hinge),
    "listnet-local": partial(neural.fit_tuned, losses.listnet_local),
    "listnet-global": partial(neural.fit_tuned, losses.listnet_global),
    "sodeep": partial(neural.fit_tuned, losses.sodeep),
    NEEDS_LADDERS: partial(neural.fit_tuned, losses.l2, pretrain=True),
    "l1": partial(neural.fit_tuned, losses.l1),
}
