"""Muon for the hidden matrices and Adam for the rest, with nothing that a CUDA graph cannot hold.

PyTorch's own Muon reads its learning rate on the host.
"""

from collections import defaultdict
from typing import Any

import torch
from torch import Tensor, nn

_MOMENTUM, _WEIGHT_DECAY = 0.95, 0.05
_NEWTON_SCHULZ = 3.4445, -4.775, 2.0315  # Jordan and others, 2024
# Keeps gradients inside float16's range.
_LOSS_SCALE = 256.0


class Optimiser(nn.Module):
    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        alike, others = defaultdict(list), []
        for name, parameter in model.named_parameters():
            is_hidden = parameter.ndim == 2 and not name.startswith(("exit", "detect"))
            (alike[parameter.shape] if is_hidden else others).append(parameter)
        self._groups, self._parameters_in_order = list(alike.values()), list(model.parameters())
        self.momenta = nn.ParameterList(torch.zeros_like(torch.stack(g)) for g in self._groups)
        self.rate = torch.zeros((), device=others[0].device)
        self.adam = torch.optim.Adam(
            others, self.rate, (0.9, 0.98), fused=True, capturable=self.rate.is_cuda
        )

    def get_extra_state(self) -> dict[str, Any]:
        return self.adam.state_dict()["state"]

    def set_extra_state(self, state: dict[str, Any]) -> None:
        self.adam.load_state_dict(self.adam.state_dict() | {"state": state})
        self.adam.param_groups[0]["lr"] = self.rate  # loading made a copy of it

    def learn(self, loss: Tensor) -> None:
        parameters = self._parameters_in_order
        slopes = torch.autograd.grad(loss * _LOSS_SCALE, parameters)
        with torch.no_grad():
            flat = torch.cat([slope.flatten() for slope in slopes])
            # A step that overflowed teaches nothing.
            flat = (flat / flat.norm().clamp(min=_LOSS_SCALE)).nan_to_num(0, 0, 0)
            sizes = [parameter.numel() for parameter in parameters]
            for parameter, slope in zip(parameters, flat.split(sizes), strict=True):
                parameter.grad = slope.view_as(parameter)
            self.adam.step()
            for group, momentum in zip(self._groups, self.momenta, strict=True):
                slope = torch.stack([parameter.grad for parameter in group])
                step = _orthogonal(slope.lerp(momentum.lerp_(slope, 1 - _MOMENTUM), _MOMENTUM))
                step = step * (0.2 * max(slope.shape[1:]) ** 0.5)
                step = (step + _WEIGHT_DECAY * torch.stack(group)) * self.rate
                torch._foreach_sub_(group, step.unbind())


def _orthogonal(matrices: Tensor) -> Tensor:
    if matrices.shape[1] > matrices.shape[2]:
        return _orthogonal(matrices.mT).mT
    x = (matrices / matrices.norm(dim=(1, 2), keepdim=True).clamp(min=1e-12)).bfloat16()
    linear, cubic, quintic = _NEWTON_SCHULZ
    for _ in range(5):
        square = x @ x.mT
        x = x.baddbmm(square.baddbmm(square, square, beta=cubic, alpha=quintic), x, beta=linear)
    return x
