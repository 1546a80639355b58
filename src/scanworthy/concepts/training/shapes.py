"""Measuring soft masks (n, structures, height, width). Places are in cells, from the top left corner."""

import torch
from torch import Tensor
from torch.nn import functional

_FLOODS = 24  # Of two cells each.


def sharpened(masks: Tensor) -> Tensor:
    return (2 * masks - 0.5).clamp(0, 1)


def largest_parts(masks: Tensor) -> Tensor:
    """Each mask sharpened, and cut down to what is connected to its densest spot: one femur, not two."""
    masks = sharpened(masks)
    solid = (masks > 0.05).float()
    density = _band(masks, 2) @ masks @ _band(masks, 3) * solid
    reached = (density >= density.amax(dim=(2, 3), keepdim=True)) * solid
    for _ in range(_FLOODS):
        reached = functional.max_pool2d(reached, 5, 1, 2) * solid
    return masks * reached


def _band(masks: Tensor, axis: int) -> Tensor:
    """Sums each 11 neighbours along an axis. In ONNX Runtime, pooling so widely costs a fifth of the whole model."""
    places = torch.arange(masks.shape[axis], device=masks.device)
    return ((places[:, None] - places).abs() <= 5).to(masks.dtype)


def moments(masks: Tensor) -> tuple[Tensor, ...]:
    """The centre's x and y, and the central moments xx, yy and xy: each (n, structures, 1, 1)."""
    weights = masks / (masks.sum(dim=(2, 3), keepdim=True) + 1e-6)

    def mean(values: Tensor) -> Tensor:
        return (weights * values).sum(dim=(2, 3), keepdim=True)

    x, y = (torch.arange(size, device=masks.device) + 0.5 for size in (masks.shape[3], masks.shape[2]))
    centre_x, centre_y = mean(x), mean(y[:, None])
    x, y = x - centre_x, y[:, None] - centre_y
    return centre_x, centre_y, mean(x * x), mean(y * y), mean(x * y)


def ellipses(masks: Tensor) -> Tensor:
    """(n, structures, 5): x, y, the SD along and across the long axis, and its angle below the horizontal."""
    centre_x, centre_y, xx, yy, xy = moments(masks)
    middle, reach = (xx + yy) / 2, torch.sqrt(((xx - yy) / 2) ** 2 + xy * xy)
    along, across = torch.sqrt(middle + reach), torch.sqrt((middle - reach).clamp(min=0))
    return torch.cat([centre_x, centre_y, along, across, torch.atan2(2 * xy, xx - yy + 1e-6) / 2], dim=2)[..., 0]


def peaks(logits: Tensor, owners: Tensor, is_line: Tensor) -> Tensor:
    """(n, landmarks): the highest of each landmark's `logits` in or beside the mask of its structure.

    That of a line is looked for on both sides of its middle, and the lesser counts.
    """
    x, y, _, _, angle = ellipses(owners)[..., None, None].unbind(dim=2)
    across, down = (torch.arange(size, device=logits.device) + 0.5 for size in (logits.shape[3], logits.shape[2]))
    is_ahead = (across - x) * angle.cos() + (down[:, None] - y) * angle.sin() > 0
    near = functional.max_pool2d(owners, 5, 1, 2) > 0.5
    ahead, behind = (torch.where(near & side, logits, -20).amax(dim=(2, 3)) for side in (is_ahead, ~is_ahead))
    return torch.where(is_line, torch.minimum(ahead, behind), torch.maximum(ahead, behind))


def appearance(picture: Tensor, masks: Tensor) -> Tensor:
    """(n, structures, 3), each from 0 to 1: how crisp the mask is, how bright its inside, and how that differs
    from its surroundings (one half is not at all). `picture` is (n, 1, height, width), from 0 to 1.
    """

    def mean(values: Tensor, weights: Tensor) -> Tensor:
        return (values * weights).sum(dim=(2, 3)) / (weights.sum(dim=(2, 3)) + 1e-3)

    inside, around = mean(picture, masks), mean(picture, functional.max_pool2d(masks, 5, 1, 2) - masks)
    return torch.stack([mean(masks, masks), inside, (inside + 0.01) / (inside + around + 0.02)], dim=2)
