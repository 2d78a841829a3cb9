"""Train the network with PyTorch."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from tightcut._arrays import Array
from tightcut.segmentation.sketch.cues import MOST_GROUPS, RING
from tightcut.segmentation.sketch.network import stage_logits

_BATCH = 12
_FILTER_RATE, _OTHER_RATE, _DECAY = 0.03, 0.006, 0.03
_EARLY_STAGES, _OVERLAP = 0.4, 0.5  # weights in the loss


class Trainee(nn.Module):
    """The backend that learns. It makes each layer when that is first called."""

    xp = torch

    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.ModuleDict()

    def forward(self, planes: Tensor, groups: Tensor) -> list[Tensor]:
        groups = groups.long()

        def group_sums(plane: Tensor) -> Tensor:
            values = plane.flatten(2).expand(groups.shape)
            sums = torch.zeros(*groups.shape[:2], MOST_GROUPS).scatter_add(2, groups, values)
            return sums.gather(2, groups).unflatten(2, plane.shape[2:])

        planes = planes.float().unflatten(2, (-1, round(planes.shape[2] ** 0.5)))
        return [logits[:, 0, RING:-RING, RING:-RING] for logits in stage_logits(self, planes, group_sums)]

    def layer(self, name: str, stack: Tensor, channels: int, size: int, rectified: bool = True) -> Tensor:
        if name not in self.layers:
            filters = nn.Conv2d(
                stack.shape[1], channels, size, 1 + (size == 2), size // 3, bias=not rectified
            )
            rest = [nn.BatchNorm2d(channels), nn.ReLU(inplace=True)] if rectified else []
            self.layers[name] = nn.Sequential(filters, *rest).to(memory_format=torch.channels_last)
        return self.layers[name](stack.contiguous(memory_format=torch.channels_last))

    def doubled(self, stack: Tensor) -> Tensor:
        return functional.interpolate(stack, scale_factor=2.0)

    def weights(self) -> dict[str, Array]:
        """Return the layers as `running.Network` takes them, with their normalisation folded in."""
        rows = {}
        for name, (filters, *rest) in self.eval().layers.items():
            fused = nn.utils.fuse_conv_bn_eval(filters, rest[0]) if rest else filters
            rows[name] = torch.column_stack([fused.bias, fused.weight.flatten(1)]).detach().half().numpy()
        return rows


def fitted(examples: Sequence[Array], steps: int) -> Trainee:
    torch.manual_seed(0)
    torch.set_flush_denormal(True)
    planes, groups, targets = map(torch.from_numpy, examples)
    trainee = Trainee()
    trainee(planes[:_BATCH], groups[:_BATCH])
    filters, others = [], []
    for part in trainee.parameters():
        (filters if part.ndim > 1 and len(part) > 1 else others).append(part)
    optimisers = [_Muon(filters), torch.optim.Adam(others, _OTHER_RATE, fused=True)]
    schedules = [
        torch.optim.lr_scheduler.LambdaLR(
            each, lambda step: min((step + 1) / 30, 1, 1.2 * (1 - step / steps))
        )
        for each in optimisers
    ]
    order = np.random.default_rng(0).permutation(steps * _BATCH) % len(targets)
    for batch in order.reshape(steps, _BATCH):
        *early, last = (
            _loss(logits, targets[batch].float()) for logits in trainee(planes[batch], groups[batch])
        )
        trainee.zero_grad()
        (last + _EARLY_STAGES * sum(early)).backward()
        for each in (*optimisers, *schedules):
            each.step()
    return trainee


def _loss(logits: Tensor, targets: Tensor) -> Tensor:
    chances = logits.sigmoid()
    shared = (chances * targets).sum((1, 2))
    overlap = shared / ((chances + targets).sum((1, 2)) - shared + 1)
    return functional.binary_cross_entropy_with_logits(logits, targets) - _OVERLAP * overlap.mean()


class _Muon(torch.optim.Optimizer):
    """Momentum, orthogonalised by Newton-Schulz steps. It needs a third of Adam's steps here.

    PyTorch's own takes no filters of four axes.
    """

    def __init__(self, filters: Sequence[Tensor]) -> None:
        shapes = dict.fromkeys(each.shape for each in filters)
        groups = [{"params": [each for each in filters if each.shape == shape]} for shape in shapes]
        super().__init__(groups, {"lr": _FILTER_RATE, "momentum": 0.0})

    @torch.no_grad()
    def step(self, closure: Any = None) -> None:
        for group in self.param_groups:
            slopes = torch.stack([each.grad.flatten(1) for each in group["params"]])
            group["momentum"] = 0.9 * group["momentum"] + 0.1 * slopes
            moves = slopes.lerp(group["momentum"], 0.9)
            moves /= moves.norm(dim=(1, 2), keepdim=True) + 1e-7
            for _ in range(5):
                gram = moves @ moves.mT
                moves = 3.4445 * moves + (2.0315 * gram @ gram - 4.775 * gram) @ moves
            for each, move in zip(group["params"], moves, strict=True):
                each.mul_(1 - group["lr"] * _DECAY).sub_(move.view(each.shape), alpha=group["lr"])
