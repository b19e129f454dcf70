"""Exports well-known architectures with random weights, for tests/cli/test_infer_onnx.py.

Needs torch, torchvision, transformers, onnx and onnxscript:

    python tests/export_networks.py FOLDER && export FACEMILL_TEST_EXPORTS=FOLDER
"""

import sys
from pathlib import Path

import torch
import torchvision
import transformers
from torch import Tensor, nn
from torch.nn import functional


def conv_block(inputs: int, outputs: int, kernel: int) -> nn.Module:
    conv = nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(outputs), nn.ReLU())


def average(x: Tensor) -> Tensor:
    return functional.avg_pool2d(x, [int(side) for side in x.shape[2:]])


def enlarge(x: Tensor, like: Tensor) -> Tensor:
    return functional.interpolate(x, like.shape[2:], mode="nearest")


class Refinement(nn.Module):
    """BiSeNet's attention refinement module."""

    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.features = conv_block(inputs, 128, 3)
        self.gate = nn.Sequential(nn.Conv2d(128, 128, 1, bias=False), nn.BatchNorm2d(128), nn.Sigmoid())

    def forward(self, x: Tensor) -> Tensor:
        features = self.features(x)
        return features * self.gate(average(features))


class BiSeNet(nn.Module):
    """The face parser's form: a ResNet-18 context path, 19 classes, and two more heads for training."""

    def __init__(self) -> None:
        super().__init__()
        resnet = torchvision.models.resnet18()
        stem = (resnet.conv1, resnet.bn1, resnet.relu, resnet.maxpool, resnet.layer1, resnet.layer2)
        self.stages = nn.ModuleList([nn.Sequential(*stem), resnet.layer3, resnet.layer4])
        self.context = conv_block(512, 128, 1)
        self.refine = nn.ModuleList([Refinement(256), Refinement(512)])
        self.smooth = nn.ModuleList([conv_block(128, 128, 3), conv_block(128, 128, 3)])
        self.fuse = conv_block(256, 256, 1)
        self.gate = nn.Sequential(nn.Conv2d(256, 64, 1), nn.ReLU(), nn.Conv2d(64, 256, 1), nn.Sigmoid())
        self.heads = nn.ModuleList(
            nn.Sequential(conv_block(inputs, width, 3), nn.Conv2d(width, 19, 1, bias=False))
            for inputs, width in [(256, 256), (128, 64), (128, 64)]
        )

    def forward(self, x: Tensor) -> list[Tensor]:
        at8 = self.stages[0](x)
        at16 = self.stages[1](at8)
        at32 = self.stages[2](at16)
        coarse = self.refine[1](at32) + enlarge(self.context(average(at32)), at32)
        context16 = self.smooth[1](enlarge(coarse, at16))
        context8 = self.smooth[0](enlarge(self.refine[0](at16) + context16, at8))
        fused = self.fuse(torch.cat([at8, context8], 1))
        fused = fused + fused * self.gate(average(fused))
        return [
            functional.interpolate(head(features), x.shape[2:], mode="bilinear", align_corners=True)
            for head, features in zip(self.heads, [fused, context8, context16], strict=True)
        ]


def segformer() -> nn.Module:
    config = transformers.SegformerConfig(
        depths=[1, 1, 1, 1], hidden_sizes=[16, 32, 40, 64], decoder_hidden_size=32, num_labels=19
    )
    return transformers.SegformerForSemanticSegmentation(config)


def settled(network: nn.Module) -> nn.Module:
    """Fits batch norm to noise, since signals die out in an untrained network without it."""
    for module in network.modules():
        if isinstance(module, nn.BatchNorm2d):
            module.momentum = None
    with torch.no_grad():
        network.train()(torch.randn(4, 3, 96, 96))
    return network.eval()


def export_by_dynamo(network: nn.Module, path: Path, side: int) -> None:
    """PyTorch's default since 2.9. It puts the weights in a second file."""
    torch.onnx.export(
        settled(network), (torch.randn(2, 3, side, side),), path, dynamic_shapes=({0: "batch"},), dynamo=True
    )


def export(network: nn.Module, path: Path, side: int, opset: int, open_axes: list[int]) -> None:
    torch.onnx.export(
        settled(network),
        (torch.randn(1, 3, side, side),),
        path,
        input_names=["input"],
        dynamic_axes={"input": {axis: f"side{axis}" for axis in open_axes}},
        opset_version=opset,
        dynamo=False,
    )


def main() -> None:
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    torch.manual_seed(0)
    zoo = torchvision.models
    export(zoo.resnet18(), folder / "resnet18.onnx", 224, 17, [])
    export(zoo.mobilenet_v3_small(), folder / "mobilenet_v3.onnx", 224, 13, [0])
    lraspp = zoo.segmentation.lraspp_mobilenet_v3_large(weights_backbone=None)
    export(lraspp, folder / "lraspp.onnx", 256, 17, [0, 2, 3])
    export(segformer(), folder / "segformer.onnx", 128, 14, [0, 2, 3])
    export(segformer(), folder / "segformer_opset20.onnx", 128, 20, [])
    export(BiSeNet(), folder / "bisenet.onnx", 512, 20, [0])
    export_by_dynamo(lraspp, folder / "lraspp_dynamo.onnx", 128)
    export_by_dynamo(segformer(), folder / "segformer_dynamo.onnx", 64)


if __name__ == "__main__":
    main()
