"""Whole models, with their adds swapped for gpuadd's, must train as they did."""

import operator

import pytest
from support import not_on_standin, pytorch_capture

import gpuadd

torch = pytest.importorskip("torch")
pytest.importorskip("gpuadd.torch")
pytestmark = not_on_standin
nn = torch.nn
STEPS, WARM_UP = 8, 3


def add_in_place(add, a, b):
    return add(a, b, out=a) if add is gpuadd.add else a.add_(b)


class ViT(nn.Module):
    STRIDES = 2048, 1, 64  # of its features, which keep the order of the transposed patches

    def __init__(self, add):
        super().__init__()
        self.add, self.embed, self.head = add, nn.Conv2d(3, 32, 2, stride=2), nn.Linear(32, 10)
        self.positions = nn.Parameter(torch.randn(64, 32))
        self.attend = nn.ModuleList(
            nn.Sequential(nn.LayerNorm(32), nn.Linear(32, 96)) for _ in "12"
        )
        self.feed = nn.ModuleList(
            nn.Sequential(nn.LayerNorm(32), nn.Linear(32, 32), nn.GELU()) for _ in "12"
        )
        self.register_buffer("mask", torch.full((64, 64), -torch.inf).triu(1))

    def forward(self, images):
        x = self.add(self.embed(images).flatten(2).transpose(1, 2), self.positions)
        for attend, feed in zip(self.attend, self.feed, strict=True):
            query, key, value = attend(x).chunk(3, -1)
            x = self.add(x, self.add(query @ key.mT / 6, self.mask).softmax(-1) @ value)
            x = self.add(x, feed(x))
        return self.head(x.mean(1)), x


class ResNet(nn.Module):
    STRIDES = 4096, 1, 256, 16  # of its features, which stay channels_last

    def __init__(self, add):
        super().__init__()

        def layer(inputs):
            return nn.Sequential(
                nn.Conv2d(inputs, 16, 3, padding=1, bias=False), nn.BatchNorm2d(16)
            )

        self.add, self.stem, self.head = add, layer(3), nn.Linear(16, 10)
        self.blocks = nn.ModuleList(nn.Sequential(layer(16), nn.ReLU(), layer(16)) for _ in "123")
        self.positions = nn.Parameter(torch.randn(16, 16, 16))  # contiguous, beside channels_last

    def forward(self, images):
        x = self.stem(images.contiguous(memory_format=torch.channels_last))
        x = self.add(x, self.positions)
        for block in self.blocks:
            x = add_in_place(self.add, block(x), x).relu_()
        return self.head(x.mean((2, 3))), x


def train(kind, add, way, device):
    torch.manual_seed(0)
    torch.compiler.reset()
    model = kind(add).to(device)
    images, labels = torch.randn(16, 3, 16, 16).to(device), torch.randint(10, (16,)).to(device)
    backend = "inductor" if device == "cuda" else "aot_eager"
    forward = torch.compile(model, fullgraph=True, backend=backend) if way == "compiled" else model

    def step():
        logits, features = forward(images)
        assert features.stride() == kind.STRIDES
        loss = nn.functional.cross_entropy(logits, labels)
        weights = list(model.parameters())
        with torch.no_grad():
            for weight, gradient in zip(weights, torch.autograd.grad(loss, weights), strict=True):
                add_in_place(add, weight, -0.05 * gradient)
        return loss.detach()

    if way != "captured":
        return [step().item() for _ in range(STEPS)]
    graph, stream = torch.cuda.CUDAGraph(), torch.cuda.Stream()
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        losses = [step().item() for _ in range(WARM_UP)]
    with pytorch_capture(graph, stream=stream):
        loss = step()
    for _ in range(STEPS - WARM_UP):
        graph.replay()
        losses.append(loss.item())
    return losses


@pytest.mark.parametrize("way", ["eager", "compiled", "captured"])
@pytest.mark.parametrize("kind", [ViT, ResNet])
def test_the_losses_and_the_memory_formats_are_pytorchs(device, kind, way):
    if (way, device) == ("captured", "cpu"):
        pytest.skip("a CUDA graph needs a GPU")
    with torch.backends.cudnn.flags(enabled=True, deterministic=True, allow_tf32=False):
        got, expected = (train(kind, add, way, device) for add in (gpuadd.add, operator.add))
    assert expected[-1] < expected[0] - 0.01
    # The compiler fuses PyTorch's own adds with their neighbours, which then round differently.
    # Before PyTorch 2.10 a sum in place is a copy_, whose gradient has another memory order.
    is_exact = way != "compiled" and torch.__version__ >= "2.10"
    assert got == (expected if is_exact else pytest.approx(expected, rel=1e-4))
