"""The network that looks at one slice, at its own resolution, and says how severe each artefact is and where."""

import itertools
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional

from scanworthy.artefacts import ARTEFACTS, CONTRASTS
from scanworthy.mri.grade import TRAITS
from scanworthy.mri.slices import CELL, ECHO_FEATURES
from scanworthy.mri.training.networks.layers import Conv

_WIDTHS = (32, 48, 64, 80, 96)
_HIDDEN = 160
_ECHO_WIDTH = 32
_SHADING_FEATURES = 5
_SEEN_IN_AIR = ("wrap", "ghosting")
_Conv = partial(Conv, dimensions=2)


class SliceGrader(nn.Module):
    """Slices (n, height, width), each side a multiple of 32, their pixel sizes (n, 2) and their echoes (n, 2, d).

    Returns logits of the severities, contrasts and TRAITS; logits of maps (n, 1 + artefacts, height / 8, width / 8)
    of the brain and of where each artefact shows; and features (n, d) of the brain and of the whole slice.

    Features are pooled over the brain, so that a scan reads the same stripped or whole. Only folds and ghosts,
    which show best beyond the brain, are also looked for there, and in the echoes. Motion must not hear those:
    simulated motion marks single lines of k-space, which is easy to learn, and which real scans do not keep.
    """

    output_names = ("severities", "contrasts", "traits", "maps", "brain_features", "slice_features")
    seen_in_air: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.levels = nn.ModuleList(
            [nn.Sequential(_Conv(4, _WIDTHS[0], 4, 2), _Conv(_WIDTHS[0], _WIDTHS[0]))]
            + [nn.Sequential(_Conv(a, b, 3, 2), _Conv(b, b)) for a, b in itertools.pairwise(_WIDTHS)]
        )
        self.scale = nn.Linear(2, _WIDTHS[2])
        self.lateral = nn.ModuleList([_Conv(_WIDTHS[4], _WIDTHS[3], 1), _Conv(_WIDTHS[3], _WIDTHS[2], 1)])
        self.merge = _Conv(_WIDTHS[2], _WIDTHS[2])
        self.map_head = nn.Conv2d(_WIDTHS[2], 1 + len(ARTEFACTS), 1)
        pooled = sum(_WIDTHS[1:]) + _WIDTHS[2]
        self.echo_hidden = nn.Sequential(nn.Linear(2 * ECHO_FEATURES, 64), nn.GELU(), nn.Linear(64, _ECHO_WIDTH))
        self.brain_hidden = nn.Linear(pooled + 2 + len(ARTEFACTS) + _SHADING_FEATURES, _HIDDEN)
        self.slice_hidden = nn.Linear(2 * (_WIDTHS[2] + _WIDTHS[4] + len(ARTEFACTS) + _ECHO_WIDTH), _HIDDEN // 2)
        self.brain_head = nn.Linear(_HIDDEN, len(ARTEFACTS) + len(CONTRASTS) + len(TRAITS))
        self.slice_head = nn.Linear(_HIDDEN // 2, len(ARTEFACTS) + len(CONTRASTS) + len(TRAITS), bias=False)
        also = [*(name in _SEEN_IN_AIR for name in ARTEFACTS), *[False] * len(CONTRASTS), *[True] * len(TRAITS)]
        self.register_buffer("seen_in_air", torch.tensor(also, dtype=torch.float32), persistent=False)
        with torch.no_grad():
            self.brain_head.bias[: len(ARTEFACTS)] = self.map_head.bias[1:] = -2.3  # type: ignore[index]

    def forward(self, slices: Tensor, pixel_mm: Tensor, echoes: Tensor) -> tuple[Tensor, ...]:
        x, stages, scale = _views(slices), [], torch.log(pixel_mm)
        for depth, level in enumerate(self.levels):
            x = level(x)
            stages.append(x := x + self.scale(scale)[..., None, None] if depth == 2 else x)
        for lateral, skip in zip(self.lateral, (stages[3], stages[2]), strict=True):
            x = skip + functional.interpolate(lateral(x), scale_factor=2.0)
        merged = self.merge(x)
        maps = self.map_head(merged).float()

        brain = torch.sigmoid(maps[:, :1].detach()).square() + 1e-3
        regions = [(functional.avg_pool2d(stages[1], 2), brain), (stages[2], brain), (merged, brain)]
        regions += [(stages[3], functional.avg_pool2d(brain, 2)), (stages[4], functional.avg_pool2d(brain, 4))]
        inside = torch.cat([*(_weighted_mean(*region) for region in regions), scale], dim=1)
        shown = torch.log(_weighted_mean(torch.sigmoid(maps[:, 1:]), brain) + 0.01) + 3
        brain_features = functional.gelu(self.brain_hidden(torch.cat([inside, shown, _shading(slices, brain)], dim=1)))

        anywhere = [pool(x.float(), dim=(2, 3)) / 3 for x in (merged, stages[4]) for pool in (torch.mean, torch.amax)]
        # Each axis beside the other, and then whichever says more: the phase-encoding axis could be either.
        by_axis = self.echo_hidden(torch.cat([echoes, echoes.flip(1)], dim=2)).float()
        anywhere += [maps[:, 1:].amax(dim=(2, 3)) + 2, shown, by_axis.amax(dim=1), by_axis.mean(dim=1)]
        slice_features = functional.gelu(self.slice_hidden(torch.cat(anywhere, dim=1)))
        logits = self.brain_head(brain_features).float() + self.seen_in_air * self.slice_head(slice_features).float()
        return *logits.split([len(ARTEFACTS), len(CONTRASTS), len(TRAITS)], dim=1), maps, inside, slice_features.float()


def _views(slices: Tensor) -> Tensor:
    """The slice; its logarithm, which shows what is faint; and its fine detail, at two gains."""
    detail = slices - functional.avg_pool2d(slices[:, None], 3, 1, 1)[:, 0]
    views = [slices, torch.log(1 + 50 * slices) / 4, 4 * detail, torch.tanh(25 * detail)]
    return torch.stack(views, dim=-1).permute(0, 3, 1, 2)


def _shading(slices: Tensor, brain: Tensor) -> Tensor:
    """How the brain's log brightness varies, whichever way it is turned: its slope, curvatures and spread."""

    def centred(x: Tensor) -> Tensor:
        return x - _weighted_mean(x, brain)[..., None, None]

    def standardised(x: Tensor) -> Tensor:
        return centred(x) / torch.sqrt(_weighted_mean(centred(x).square(), brain) + 1e-4)[..., None, None]

    # Weighted towards what is bright, so that fluid and the brain's edge count less.
    squares, sums = (functional.avg_pool2d(x[:, None], CELL) for x in (slices.square(), slices))
    brightness = centred(torch.log((squares + 0.01) / (sums + 0.05)))
    x, y = (standardised(torch.ones_like(brain).cumsum(axis)) for axis in (2, 3))
    shapes = torch.cat([x, y, x * x + y * y, (x * x - y * y) / 2, x * y, brightness, brightness.sign()], dim=1)
    along, across, radial, saddle, skew, variance, deviation = _weighted_mean(brightness * shapes, brain).unbind(dim=1)
    sizes = [torch.sqrt(squared + 1e-6) for squared in (along**2 + across**2, saddle**2 + skew**2, variance)]
    return 15 * torch.stack([*sizes[:2], radial, sizes[2] - 0.15, deviation - 0.12], dim=1)


def _weighted_mean(features: Tensor, weights: Tensor) -> Tensor:
    return (features.float() * weights).sum(dim=(2, 3)) / weights.sum(dim=(2, 3))
