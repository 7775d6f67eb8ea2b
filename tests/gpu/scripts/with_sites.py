"""One transposing copy among others of its shape, made in three ways."""

import scenario
import torch

import torch._dynamo  # isort: skip

SIDE = 2048


def copies(source, target):
    target.copy_(source[:, :SIDE])
    target.copy_(source[:, :SIDE].t())  # planted
    target.copy_(source[:, SIDE:])


def tensors():
    return torch.ones(SIDE, 2 * SIDE, device="cuda"), torch.empty(SIDE, SIDE, device="cuda")


def eager():
    pair = tensors()
    for _ in range(5):
        copies(*pair)
    torch.cuda.synchronize()


def in_graph():
    pair = tensors()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        copies(*pair)
    for _ in range(5):
        graph.replay()
    torch.cuda.synchronize()


def transposed(source):
    return source.t().contiguous()


def compiled():
    torch.compile(transposed)(tensors()[0])
    torch.cuda.synchronize()


def backward():
    weights = torch.ones(SIDE, device="cuda", requires_grad=True)
    (weights * weights).sum().backward()
    torch.cuda.synchronize()


if __name__ == "__main__":
    scenario.main(globals())
