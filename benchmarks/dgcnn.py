"""DGCNN on PyTorch Geometric's EdgeConv: k = 20, widths 64, 64, 128, 256 and 1024."""

from collections.abc import Callable

import numpy as np
import torch
from torch import nn
from torch_geometric.nn import EdgeConv

NEIGHBOURS = 20


def block(inputs: int, outputs: int) -> nn.Module:
    layers = nn.Linear(inputs, outputs, bias=False), nn.BatchNorm1d(outputs)
    return nn.Sequential(*layers, nn.LeakyReLU(0.2, inplace=True))


class DenseMax(torch.nn.Module):
    """Every point has 20 consecutive edges, so a plain maximum replaces the slower scatter."""

    def forward(self, messages: torch.Tensor, *_: object, **__: object) -> torch.Tensor:
        return messages.view(-1, NEIGHBOURS, messages.shape[-1]).max(1).values


class DGCNN(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        widths = ((3, 64), (64, 64), (64, 128), (128, 256))
        self.convolutions = nn.ModuleList(EdgeConv(block(2 * a, b)) for a, b in widths)
        for convolution in self.convolutions:
            convolution.aggr_module = DenseMax()
        self.widen = block(512, 1024)
        self.head = nn.Sequential(
            block(2048, 512), nn.Dropout(), block(512, 256), nn.Dropout(), nn.Linear(256, 40)
        )

    def forward(self, clouds: torch.Tensor) -> torch.Tensor:
        batch, n, _ = clouds.shape
        centres = torch.arange(batch * n).repeat_interleave(NEIGHBOURS)
        x, levels = clouds.reshape(-1, 3), []
        for convolution in self.convolutions:
            with torch.no_grad():
                points = x.view(batch, n, -1)
                squares = (points * points).sum(-1)[:, None]
                closeness = torch.baddbmm(squares, points, points.mT, beta=-1, alpha=2)
                ends = closeness.topk(NEIGHBOURS).indices + n * torch.arange(batch)[:, None, None]
            x = convolution(x, torch.stack([ends.flatten(), centres]))
            levels.append(x)
        x = self.widen(torch.cat(levels, 1)).view(batch, n, -1)
        return self.head(torch.cat([x.max(1).values, x.mean(1)], 1))


def steps() -> tuple[Callable[[np.ndarray], object], Callable[[np.ndarray], object]]:
    """One function that predicts a batch, and one that trains on it."""
    model = DGCNN()
    optimizer = torch.optim.Adam(model.parameters())

    def predict(clouds: np.ndarray) -> object:
        with torch.inference_mode():
            return model.eval()(torch.from_numpy(clouds))

    def train(clouds: np.ndarray) -> None:
        optimizer.zero_grad()
        logits = model.train()(torch.from_numpy(clouds))
        nn.functional.cross_entropy(logits, torch.arange(len(clouds)) % 40).backward()
        optimizer.step()

    return predict, train
