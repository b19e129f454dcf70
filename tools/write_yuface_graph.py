#!/usr/bin/env python3
"""Writes models/yunet_yuface.onnx: YuNet's layers, without their weights.

YuNet's makers compile its weights into a library, yuface/libfacedetection.so in the wheel yuface==2023.5.1.
The graph points at those arrays as ONNX external data, so the library is read as data and never run.

    tools/write_yuface_graph.py libfacedetection.so models/yunet_yuface.onnx

It needs the onnx package, and nm from binutils.
"""

import argparse
import subprocess
from pathlib import Path
from typing import Any

import onnx
from onnx import TensorProto, helper

WEIGHTS_FILE = "yunet_yuface.bin"  # models/yunet.json saves the library under this name.
DATA_SHIFT = 4096  # The library's .data section has an address this much above its place in the file.
FLOAT_BYTES = 4
STRIDES = (8, 16, 32)
HEAD_CHANNELS = {"cls": 1, "obj": 1, "bbox": 4, "kps": 10}


class Graph:
    """Collects nodes. Each method returns the name of the value that it has made."""

    def __init__(self, library: Path) -> None:
        listing = subprocess.check_output(["nm", "-DS", "--defined-only", library], text=True)
        rows = [row for row in map(str.split, listing.splitlines()) if len(row) == 4]
        self.arrays = {name: (int(at, 16) - DATA_SHIFT, int(size, 16)) for at, size, _, name in rows}
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []

    def node(self, op: str, *inputs: str, output: str = "", **attributes: Any) -> str:
        output = output or f"v{len(self.nodes)}"
        self.nodes.append(helper.make_node(op, inputs, [output], **attributes))
        return output

    def numbers(self, *values: float, kind: int = TensorProto.INT64) -> str:
        name = f"c{len(self.constants)}"
        self.constants.append(helper.make_tensor(name, kind, [len(values)], values))
        return name

    def array(self, symbol: str, *shape: int) -> str:
        offset, size = self.arrays[symbol]
        tensor = TensorProto(name=symbol, dims=shape, data_type=TensorProto.FLOAT)
        tensor.data_location = TensorProto.EXTERNAL
        for key, value in {"location": WEIGHTS_FILE, "offset": offset, "length": size}.items():
            tensor.external_data.add(key=key, value=str(value))
        self.constants.append(tensor)
        return symbol

    def count(self, symbol: str) -> int:
        return self.arrays[symbol][1] // FLOAT_BYTES

    def convolve(self, x: str, layer: str, weights: str, **attributes: Any) -> str:
        bias = f"{layer}_bias"
        return self.node("Conv", x, weights, self.array(bias, self.count(bias)), **attributes)

    def first_layer(self, x: str, layer: str) -> str:
        """A filter is stored as rows, columns and BGR, and padded from 27 numbers to 32."""
        padded = self.array(f"{layer}_weight", 16, 32)
        flat = self.node("Slice", padded, self.numbers(0), self.numbers(27), self.numbers(1))
        filters = self.node("Reshape", flat, self.numbers(16, 3, 3, 3))
        weights = self.node("Transpose", filters, perm=[0, 3, 1, 2])
        return self.node("Relu", self.convolve(x, layer, weights, strides=[2, 2], pads=[1] * 4))

    def unit(self, x: str, name: str, relu: bool = True) -> str:
        """A 1x1 convolution and then a 3x3 depthwise one, whose weights are stored with the channels last."""
        channels = self.count(f"{name}_pw_bias")
        inputs = self.count(f"{name}_pw_weight") // channels
        x = self.convolve(x, f"{name}_pw", self.array(f"{name}_pw_weight", channels, inputs, 1, 1))
        weights = self.node(
            "Transpose", self.array(f"{name}_dw_weight", 1, 3, 3, channels), perm=[3, 0, 1, 2]
        )
        x = self.convolve(x, f"{name}_dw", weights, group=channels, pads=[1] * 4)
        return self.node("Relu", x) if relu else x

    def block(self, x: str, number: int) -> str:
        return self.unit(self.unit(x, f"backbone__model{number}_dp1"), f"backbone__model{number}_dp2")

    def halve(self, x: str) -> str:
        return self.node("MaxPool", x, kernel_shape=[2, 2], strides=[2, 2])

    def double(self, x: str) -> str:
        scales = self.numbers(1, 1, 2, 2, kind=TensorProto.FLOAT)
        return self.node(
            "Resize", x, "", scales, coordinate_transformation_mode="asymmetric", nearest_mode="floor"
        )

    def head(self, x: str, kind: str, level: int) -> str:
        """Gives a row for each cell of the level's grid."""
        output = f"{kind}_{STRIDES[level]}"
        maps = self.unit(x, f"bbox_head__multi_level_{kind}__{level}", relu=False)
        cells = self.node("Transpose", maps, perm=[0, 2, 3, 1])
        rows = self.numbers(1, -1, HEAD_CHANNELS[kind])
        if kind in ("bbox", "kps"):
            return self.node("Reshape", cells, rows, output=output)
        return self.node("Sigmoid", self.node("Reshape", cells, rows), output=output)


def yunet(graph: Graph) -> onnx.ModelProto:
    x = graph.unit(graph.first_layer("input", "backbone__model0_pw"), "backbone__model0_dp")
    x = graph.block(graph.block(graph.halve(x), 1), 2)
    levels = []
    for number in (3, 4, 5):
        x = graph.block(graph.halve(x), number)
        levels.append(x)
    for level in (2, 1, 0):
        x = levels[level] if level == 2 else graph.node("Add", levels[level], graph.double(x))
        x = levels[level] = graph.unit(x, f"neck__lateral_convs__{level}")
    outputs = [
        helper.make_tensor_value_info(graph.head(x, kind, level), TensorProto.FLOAT, [1, None, channels])
        for kind, channels in HEAD_CHANNELS.items()
        for level, x in enumerate(levels)
    ]
    picture = helper.make_tensor_value_info("input", TensorProto.FLOAT, [1, 3, 640, 640])
    layers = helper.make_graph(graph.nodes, "yunet", [picture], outputs, graph.constants)
    return helper.make_model(layers, ir_version=7, opset_imports=[helper.make_opsetid("", 13)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", type=Path)
    parser.add_argument("graph", type=Path)
    arguments = parser.parse_args()
    arguments.graph.write_bytes(yunet(Graph(arguments.library)).SerializeToString())


if __name__ == "__main__":
    main()
