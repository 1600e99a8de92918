"""Whole models, with their adds swapped for gpuadd's, must train as they did."""

import operator

import pytest
from support import BESIDE_JAX, collect_before_capture, not_on_standin

import gpuadd

torch = pytest.importorskip("torch")
pytest.importorskip("gpuadd.torch")
pytestmark = not_on_standin
nn = torch.nn
STEPS, WARM_UP = 8, 3


class Transformer(nn.Module):
    def __init__(self, add):
        super().__init__()
        self.add, self.embed, self.head = add, nn.Linear(12, 32), nn.Linear(32, 10)
        self.positions = nn.Parameter(torch.randn(64, 32))
        self.attend = nn.ModuleList(
            nn.Sequential(nn.LayerNorm(32), nn.Linear(32, 96)) for _ in "12"
        )
        self.feed = nn.ModuleList(
            nn.Sequential(nn.LayerNorm(32), nn.Linear(32, 32), nn.GELU()) for _ in "12"
        )
        self.register_buffer("mask", torch.full((64, 64), -torch.inf).triu(1))

    def forward(self, images):
        x = self.add(self.embed(images.reshape(-1, 64, 12)), self.positions)
        for attend, feed in zip(self.attend, self.feed, strict=True):
            query, key, value = attend(x).chunk(3, -1)
            x = self.add(x, self.add(query @ key.mT / 6, self.mask).softmax(-1) @ value)
            x = self.add(feed(x), x)
        return self.head(x.mean(1))


class ResNet(nn.Module):
    def __init__(self, add):
        super().__init__()

        def layer(inputs):
            return nn.Sequential(
                nn.Conv2d(inputs, 16, 3, padding=1, bias=False), nn.BatchNorm2d(16)
            )

        self.add, self.stem, self.head = add, layer(3), nn.Linear(16, 10)
        self.blocks = nn.ModuleList(nn.Sequential(layer(16), nn.ReLU(), layer(16)) for _ in "123")

    def forward(self, images):
        x = self.stem(images.contiguous(memory_format=torch.channels_last))
        for block in self.blocks:
            x = self.add(block(x), x).relu_()
        return self.head(x.mean((2, 3)))


def train(kind, add, way, device):
    torch.manual_seed(0)
    torch.compiler.reset()
    model = kind(add).to(device)
    images, labels = torch.randn(16, 3, 16, 16).to(device), torch.randint(10, (16,)).to(device)
    backend = "inductor" if device == "cuda" else "aot_eager"
    forward = torch.compile(model, fullgraph=True, backend=backend) if way == "compiled" else model

    def step():
        loss = nn.functional.cross_entropy(forward(images), labels)
        weights = list(model.parameters())
        with torch.no_grad():
            for weight, gradient in zip(weights, torch.autograd.grad(loss, weights), strict=True):
                if add is gpuadd.add:
                    add(weight, -0.05 * gradient, out=weight)
                else:
                    weight += -0.05 * gradient  # noqa: PLW2901
        return loss.detach()

    if way != "captured":
        return [step().item() for _ in range(STEPS)]
    graph, stream = torch.cuda.CUDAGraph(), torch.cuda.Stream()
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        losses = [step().item() for _ in range(WARM_UP)]
    collect_before_capture()
    with torch.cuda.graph(graph, stream=stream, **BESIDE_JAX):
        loss = step()
    for _ in range(STEPS - WARM_UP):
        graph.replay()
        losses.append(loss.item())
    return losses


@pytest.mark.parametrize("way", ["eager", "compiled", "captured"])
@pytest.mark.parametrize("kind", [Transformer, ResNet])
def test_the_losses_are_pytorchs(device, kind, way):
    if (way, device) == ("captured", "cpu"):
        pytest.skip("a CUDA graph needs a GPU")
    with torch.backends.cudnn.flags(enabled=True, deterministic=True, allow_tf32=False):
        got, expected = (train(kind, add, way, device) for add in (gpuadd.add, operator.add))
    assert expected[-1] < expected[0] - 0.01
    # The compiler fuses PyTorch's own adds with their neighbours, which then round differently.
    assert got == (pytest.approx(expected, rel=1e-4) if way == "compiled" else expected)
