"""An ordinary small transformer, trained with AdamW on one fixed batch of random tokens."""

from collections.abc import Callable

import torch
from torch import nn

VOCABULARY = 1024
WIDTH = 512
HEADS = 8
LAYERS = 4
LENGTH = 128


def training_step(batch: int, bfloat16: bool = False) -> Callable[[], torch.Tensor]:
    """A function that makes one step and returns its loss, without waiting for the GPU."""
    torch.manual_seed(0)
    layers = [nn.TransformerEncoderLayer(WIDTH, HEADS, 4 * WIDTH, batch_first=True) for _ in range(LAYERS)]
    model = nn.Sequential(nn.Embedding(VOCABULARY, WIDTH), *layers, nn.Linear(WIDTH, VOCABULARY)).cuda()
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-4)
    tokens = torch.randint(VOCABULARY, (batch, LENGTH)).cuda()
    targets = torch.randint(VOCABULARY, (batch * LENGTH,)).cuda()

    def step() -> torch.Tensor:
        optimizer.zero_grad()
        with torch.autocast("cuda", torch.bfloat16, enabled=bfloat16):
            loss = nn.functional.cross_entropy(model(tokens).flatten(0, 1), targets)
        loss.backward()
        optimizer.step()
        return loss.detach()

    return step
