"""The CPU peers, each from files to results on one thread, with the networks that facemill uses.

Start-up and a warm-up are left out of the time.

    cpu_peers.py PEER MODEL.onnx OUT_FOLDER < RECORDS      prints one JSON object
"""

from __future__ import annotations

import functools
import json
import math
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cv2
import numpy as np

MIN_SCORE = 0.7
MAX_OVERLAP = 0.3
STRIDES = (8, 16, 32)
REGION_SCALE = 1.3

MESH_GRAPH = """
input_stream: "image" input_stream: "region" output_stream: "landmarks"
node {
  calculator: "FaceLandmarkCpu"
  input_stream: "IMAGE:image" input_stream: "ROI:region" output_stream: "LANDMARKS:landmarks"
}
"""

Record = dict[str, Any]
# Handles one record, and returns how many faces it found or fitted.
Peer = Callable[[Record], int]


def read_rgb(record: Record) -> Any:
    photo = cv2.cvtColor(cv2.imread(record["path"]), cv2.COLOR_BGR2RGB)
    photo.flags.writeable = False  # MediaPipe then makes no copy.
    return photo


def count_faces(outputs: list[Any], width: int) -> int:
    boxes, scores = [], []
    for level, stride in enumerate(STRIDES):
        score = np.sqrt(outputs[level] * outputs[3 + level]).ravel()
        cells = np.flatnonzero(score > MIN_SCORE)
        offsets = outputs[6 + level][0, cells]
        centres = (np.stack(np.divmod(cells, width // stride)[::-1], 1) + offsets[:, :2]) * stride
        sizes = np.exp(offsets[:, 2:]) * stride
        boxes += np.hstack([centres - sizes / 2, sizes]).tolist()
        scores += score[cells].tolist()
    return len(cv2.dnn.NMSBoxes(boxes, scores, MIN_SCORE, MAX_OVERLAP))


def for_any_size(model: str) -> bytes:
    import onnx

    graph = onnx.load(model)
    sides = graph.graph.input[0].type.tensor_type.shape.dim
    sides[2].dim_param, sides[3].dim_param = "height", "width"
    del graph.graph.value_info[:]
    for output in graph.graph.output:
        output.type.tensor_type.ClearField("shape")
    return bytes(graph.SerializeToString())


def padded_input(record: Record) -> Any:
    photo = cv2.imread(record["path"])
    height, width = photo.shape[:2]
    padded = np.zeros((1, 3, height + -height % 32, width + -width % 32), np.float32)
    padded[0, :, :height, :width] = photo.transpose(2, 0, 1)
    return padded


def onnx_runtime(model: str, _out: Path) -> Peer:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(for_any_size(model), options)

    def detect(record: Record) -> int:
        padded = padded_input(record)
        return count_faces(session.run(None, {"input": padded}), padded.shape[3])

    return detect


def openvino_alone(model: str, _out: Path) -> Peer:
    """Only the network is timed: each size is compiled, and each photo decoded, beforehand."""
    import openvino

    core = openvino.Core()
    settings = {"INFERENCE_NUM_THREADS": 1, "INFERENCE_PRECISION_HINT": "f32"}

    @functools.cache
    def request_for(shape: tuple[int, ...]) -> Any:
        network = core.read_model(for_any_size(model))
        network.reshape(shape)
        return core.compile_model(network, "CPU", settings).create_infer_request()

    input_of = functools.cache(lambda path: padded_input({"path": path}))

    def infer(record: Record) -> int:
        padded = input_of(record["path"])
        request_for(padded.shape).infer(padded, share_inputs=True, share_outputs=True)
        return 0

    return infer


def opencv(model: str, _out: Path) -> Peer:
    detector = cv2.FaceDetectorYN.create(model, "", (320, 320), MIN_SCORE, MAX_OVERLAP)

    def detect(record: Record) -> int:
        photo = cv2.imread(record["path"])
        detector.setInputSize(photo.shape[1::-1])
        faces = detector.detect(photo)[1]
        return 0 if faces is None else len(faces)

    return detect


def mediapipe_mesh(_model: str, _out: Path) -> Peer:
    """MediaPipe's own landmark graph on the record's faces, since its detector is another network."""
    from google.protobuf import text_format
    from mediapipe.framework import calculator_pb2
    from mediapipe.framework.formats import rect_pb2
    from mediapipe.python import resource_util, solution_base

    resource_util.set_resource_dir(str(Path(solution_base.__file__).parents[2]))
    config = text_format.Parse(MESH_GRAPH, calculator_pb2.CalculatorGraphConfig())
    graph = solution_base.SolutionBase(graph_config=config)

    def fit(record: Record) -> int:
        photo = read_rgb(record)
        height, width = photo.shape[:2]
        for face in record["faces"]:
            x, y, across, down = face["box"]
            right_eye, left_eye = face["keypoints"][:2]
            side = REGION_SCALE * max(across, down)
            region = rect_pb2.NormalizedRect(
                x_center=(x + across / 2) / width,
                y_center=(y + down / 2) / height,
                width=side / width,
                height=side / height,
                rotation=math.atan2(left_eye[1] - right_eye[1], left_eye[0] - right_eye[0]),
            )
            graph.process({"image": photo, "region": region})
        return len(record["faces"])

    return fit


def mediapipe_selfie(_model: str, out: Path) -> Peer:
    from mediapipe.python.solutions import selfie_segmentation

    segmenter = selfie_segmentation.SelfieSegmentation(model_selection=0)

    def segment(record: Record) -> int:
        mask = segmenter.process(read_rgb(record)).segmentation_mask
        cv2.imwrite(str(out / f"{Path(record['name']).stem}.png"), cv2.convertScaleAbs(mask, alpha=255))
        return 0

    return segment


PEERS = {
    peer.__name__: peer for peer in (onnx_runtime, openvino_alone, opencv, mediapipe_mesh, mediapipe_selfie)
}


def main(name: str, model: str, out: str) -> None:
    cv2.setNumThreads(1)
    records = [json.loads(line) for line in sys.stdin]
    Path(out).mkdir(exist_ok=True)
    peer = PEERS[name](model, Path(out))
    for record in {r["path"]: r for r in records}.values() if name == "openvino_alone" else records[:3]:
        peer(record)
    start, cpu_start = time.perf_counter(), time.process_time()
    faces = sum(peer(record) for record in records)
    seconds, cpu_seconds = time.perf_counter() - start, time.process_time() - cpu_start
    print(json.dumps({"seconds": seconds, "cpu_seconds": cpu_seconds, "faces": faces}))


if __name__ == "__main__":
    main(*sys.argv[1:])
