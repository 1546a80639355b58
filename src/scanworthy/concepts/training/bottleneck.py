"""The progressive concept bottleneck (Lin, Feragen et al., arXiv 2211.10630): observe, conceive, conclude."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from scanworthy.concepts.schema import Schema
from scanworthy.concepts.training import shapes
from scanworthy.training.standardising import Standardiser

CELL = 4  # Pixels to a cell of the masks.
_CLOSE_UP = (128, 160)
_CLOSE_UP_SDS = 2.5  # An ellipse ends at 2.
_FOUND_CELLS = 12
_LARGE_SHARE = 0.16
_DECODER_WIDTHS = (24, 40, 64, 96)


def _conv(inputs: int, outputs: int, size: int) -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, size, padding=size // 2, bias=False), nn.BatchNorm2d(outputs), nn.ReLU(inplace=True)
    )


class Reader(nn.Module):
    """Property logits from a timm backbone of one channel, whose stages have strides 4, 8, 16 and 32."""

    def __init__(self, backbone: Any, properties: int) -> None:
        super().__init__()
        self.backbone, self.widths = backbone, backbone.feature_info.channels()
        self.head = nn.Conv1d(sum(self.widths[2:]), properties, 1)

    def stages(self, picture: Tensor) -> list[Tensor]:
        level = picture.float().square().mean(dim=(2, 3), keepdim=True).sqrt()  # So that gain changes little.
        return self.backbone((picture / (level + 0.02) - 0.8).contiguous(memory_format=torch.channels_last))

    def read(self, stages: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
        """Logits, and an embedding of the texture at stride 16. The last stage has learnt to ignore too much."""
        means = [stage.float().mean(dim=(2, 3)) for stage in stages[2:]]
        deviations = (stages[2].float() - means[0][..., None, None]).square().mean(dim=(2, 3)).sqrt()
        # By direction alone: a picture of something else excites the same features, only less.
        embedding = torch.cat([functional.normalize(means[0]), functional.normalize(deviations)], dim=1)
        return self.head(torch.cat(means, dim=1)[..., None])[..., 0].float(), embedding


class Observer(Reader):
    """A picture (n, 1, height, width), from 0 to 1, to mask logits, property logits and an embedding.

    The masks are of the structures, and then of the landmarks.
    """

    def __init__(self, backbone: Any, masks: int, properties: int) -> None:
        super().__init__(backbone, properties)
        above = (*_DECODER_WIDTHS[1:], _DECODER_WIDTHS[-1])
        self.lateral = nn.ModuleList(_conv(a, b, 1) for a, b in zip(self.widths, above, strict=True))
        self.merge = nn.ModuleList(_conv(a, b, 3) for a, b in zip(above, _DECODER_WIDTHS, strict=True))
        self.mask_head = nn.Conv2d(_DECODER_WIDTHS[0], masks, 3, padding=1)
        nn.init.constant_(self.mask_head.bias, -3)  # type: ignore[arg-type]

    def forward(self, picture: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        stages, x = self.stages(picture), None
        for level in reversed(range(len(stages))):
            lateral = self.lateral[level](stages[level])
            x = self.merge[level](lateral if x is None else lateral + functional.interpolate(x, scale_factor=2.0))
        return self.mask_head(x).float(), *self.read(stages)


class Conceiver(Reader):
    """Reads the properties from a close-up of the picture and its masks, turned and scaled to the anatomy."""

    def __init__(self, backbone: Any, structures: int, properties: int) -> None:
        super().__init__(backbone, properties)
        self.mask_stem = nn.Conv2d(structures, 1, 3, padding=1, bias=False)
        nn.init.zeros_(self.mask_stem.weight)

    def forward(self, picture: Tensor, masks: Tensor) -> tuple[Tensor, Tensor]:
        with torch.autocast(picture.device.type, enabled=False):
            picture, masks = picture.float(), masks.float()  # bfloat16 cannot tell neighbouring pixels' places apart.
            grid = _close_up(masks.amax(dim=1, keepdim=True))
            picture, masks = (functional.grid_sample(x, grid, align_corners=False) for x in (picture, masks))
            picture = picture + self.mask_stem(masks)
        return self.read(self.stages(picture))


def _close_up(anatomy: Tensor) -> Tensor:
    """A sampling grid round the anatomy, or over the whole picture if there is none."""
    height, width = anatomy.shape[2:]
    whole = anatomy.new_tensor([width / 2, height / 2, width / 2 / _CLOSE_UP_SDS, height / 2 / _CLOSE_UP_SDS, 0])
    found = anatomy.sum(dim=(2, 3)) > _FOUND_CELLS
    x, y, along, across, angle = torch.where(found, shapes.ellipses(anatomy)[:, 0], whole).T[..., None, None]
    u = torch.linspace(-_CLOSE_UP_SDS, _CLOSE_UP_SDS, _CLOSE_UP[1], device=x.device) * along
    v = torch.linspace(-_CLOSE_UP_SDS, _CLOSE_UP_SDS, _CLOSE_UP[0], device=x.device)[:, None]
    v = v * torch.maximum(across, along / 1.5)
    places = (x + u * angle.cos() - v * angle.sin()) / width, (y + u * angle.sin() + v * angle.cos()) / height
    return 2 * torch.stack(places, dim=-1) - 1


class Landmarks(nn.Module):
    """From all the observer's mask logits, and the structures' masks, to a logit of each landmark's being seen."""

    owners: Tensor
    is_line: Tensor

    def __init__(self, schema: Schema) -> None:
        super().__init__()
        owners = schema.landmarks.values()
        self.register_buffer("owners", torch.tensor([*map(schema.structures.index, owners)], dtype=torch.long), False)
        self.register_buffer(
            "is_line", torch.tensor([owner in schema.lines for owner in owners], dtype=torch.bool), False
        )

    def forward(self, mask_logits: Tensor, masks: Tensor) -> Tensor:
        return shapes.peaks(mask_logits[:, masks.shape[1] :], masks[:, self.owners], self.is_line)


class Properties(nn.Module):
    """The first two stages. Properties are in the schema's order, in which whether each structure is visible leads.

    `owners` gives, for each that is read, the structure without which it is zero, counted from 1.
    """

    lengths_per_sd: Tensor
    owners: Tensor

    def __init__(self, observer: nn.Module, conceiver: nn.Module, schema: Schema) -> None:
        super().__init__()
        self.observer, self.conceiver, self.landmarks = observer, conceiver, Landmarks(schema)
        # A bar of length L has an SD of L / sqrt(12), and an ellipse one of L / 4.
        lengths_per_sd = [12**0.5 if name in schema.lines else 4.0 for name in schema.structures]
        self.register_buffer("lengths_per_sd", torch.tensor(lengths_per_sd))
        self.register_buffer("owners", torch.tensor([*map(("", *schema.structures).index, schema.read.values())]))

    def forward(self, pixels: Tensor, extent: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """Properties, axes (x, y, long, short, angle; in pixels and radians), masks and an embedding."""
        picture, count = pixels[:, None].float() / 255, len(self.lengths_per_sd)
        mask_logits, first_logits, first_embedding = self.observer(picture)
        soft = torch.sigmoid(mask_logits[:, :count])
        masks = shapes.largest_parts(soft)
        # A small mask that the observer itself doubts must not draw the close-up away from the picture.
        believed = (first_logits[:, : masks.shape[1]] > 0) | (masks.mean(dim=(2, 3)) > _LARGE_SHARE)
        logits, embedding = self.conceiver(picture, masks * believed[..., None, None])
        # Two opinions, each trained alone, err less than either.
        read = torch.sigmoid((first_logits + logits) / 2)
        found = ((read[:, : masks.shape[1]] > 0.5) & (masks.sum(dim=(2, 3)) > 2)).float()
        x, y, along, across, angle = shapes.ellipses(masks).unbind(dim=2)
        long, short = (CELL * self.lengths_per_sd * deviation for deviation in (along, across))
        geometry = torch.stack([long / extent[:, :1], angle.abs() * (2 / torch.pi), short / (long + 1e-3)], dim=2)
        appearance = shapes.appearance(
            functional.avg_pool2d(picture, CELL), soft * functional.max_pool2d(masks, 5, 1, 2)
        )
        measured = torch.cat([geometry, appearance], dim=2) * found[..., None]
        gates = functional.pad(found, (1, 0), value=1.0)[:, self.owners]
        axes = torch.stack([CELL * x, CELL * y, long, short, angle], dim=2) * found[..., None]
        properties = torch.cat([read * gates, measured.flatten(1)], dim=1)
        if len(owners := self.landmarks.owners):
            seen = torch.sigmoid(self.landmarks(mask_logits, masks)) * found[:, owners]
            near = functional.max_pool2d(masks[:, owners], 5, 1, 2)
            properties = torch.cat([properties, seen], dim=1)
            masks = torch.cat([masks, torch.sigmoid(mask_logits[:, count:]) * near], dim=1)
        return properties, axes, masks, torch.cat([first_embedding, embedding], dim=1)


class Concluder(nn.Sequential):
    """From properties alone to logits. It reads their log-odds, in which a doubtful sign differs from none."""

    def __init__(self, properties: int, conclusions: int) -> None:
        super().__init__(nn.Linear(properties, 48), nn.GELU(), nn.Linear(48, conclusions))

    def forward(self, properties: Tensor) -> Tensor:
        return super().forward(torch.logit(properties, eps=5e-3) / 3)


class Bottleneck(nn.Module):
    """All three stages, and how far the embedding lies from the `centres` of its likeliest conclusion but `other`."""

    output_names = ("features", "axes", "masks", "chances", "distances")
    centres: Tensor

    def __init__(self, properties: Properties, concluder: nn.Module, centres: Tensor, residuals: Standardiser) -> None:
        super().__init__()
        self.properties, self.concluder, self.residuals = properties, concluder, residuals
        self.register_buffer("centres", centres)

    def forward(self, pixels: Tensor, extent: Tensor) -> tuple[Tensor, ...]:
        properties, axes, masks, embeddings = self.properties(pixels, extent)
        return properties, axes, masks, *self.conclude(properties, embeddings)

    def conclude(self, properties: Tensor, embeddings: Tensor) -> tuple[Tensor, Tensor]:
        chances = self.concluder(properties).softmax(dim=1)
        residuals = self.residuals(embeddings - self.centres[chances[:, :-1].argmax(dim=1)])
        return chances, self.residuals.distances(residuals)
