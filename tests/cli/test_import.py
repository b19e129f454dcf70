"""Imported labels never turn a face into "no face": each shape gives its bounds, or an error."""

import json
import os
import shutil
import subprocess
import xml.etree.ElementTree as ET

import pytest
from PIL import Image

SIZE = {"original_width": 200, "original_height": 100}
FORMATS = {"coco": "x.json", "yolo": "x", "cvat": "x.xml", "label-studio": "x.json", "csv": "x.csv"}


@pytest.fixture(autouse=True)
def photos(tmp_path):
    (tmp_path / "photos/day1").mkdir(parents=True)
    for name in ("a.png", "b.png", "day1/a.png"):
        Image.new("RGB", (200, 100)).save(tmp_path / "photos" / name)


@pytest.fixture
def clip(tmp_path):
    if not shutil.which("ffmpeg"):
        pytest.skip("ffmpeg is not installed")
    source = ["-f", "lavfi", "-i", "color=gray:200x100", "-frames:v", "10"]
    subprocess.run(["ffmpeg", "-v", "error", *source, tmp_path / "clip.mp4"], check=True)


def read(facemill, format, text, *options, status=None, root=("--root", "photos")):
    (facemill.folder / "labels").write_text(text if isinstance(text, str) else json.dumps(text))
    return facemill("import", "labels", "--from", format, *root, *options, status=status)


def outcome(record):
    """The boxes in the labels' own coordinates, or the error's message."""
    if "error" in record:
        return record["error"]["message"]
    return [
        [round(v) for v in (x + 0.5, y + 0.5, w, h)] for x, y, w, h in (f["box"] for f in record["faces"])
    ]


def check(record, wanted):
    assert wanted in outcome(record) if isinstance(wanted, str) else outcome(record) == wanted


def cvat_image(shapes):
    return f'<annotations><image name="a.png">{shapes}</image><image name="b.png"/></annotations>'


def joint(point, outside=0):
    return f'<points label="1" outside="{outside}" points="{point}"/>'


BOX = '<box label="face" xtl="10" ytl="20" xbr="50" ybr="70"/>'
CUBOID = " ".join(
    f'x{side}{depth}="{x + depth}" y{side}{depth}="{y}"'
    for depth in (1, 2)
    for side, x, y in [("tl", 9, 20), ("bl", 9, 70), ("tr", 48, 20), ("br", 48, 70)]
)


@pytest.mark.parametrize(
    ("shapes", "wanted"),
    [
        ('<polyline label="face" points="10,20;50,30;20,70"/>', [[10, 20, 40, 50]]),
        (f'<cuboid label="face" {CUBOID}/>', [[10, 20, 40, 50]]),
        ('<skeleton label="face" points="10,20;50,70"/>', [[10, 20, 40, 50]]),
        (
            f'<skeleton label="face">{joint("10,20")}{joint("50,70")}{joint("0,0", 1)}</skeleton>',
            [[10, 20, 40, 50]],
        ),
        (BOX + '<points label="nose" points="30,40"/>', [[10, 20, 40, 50]]),
        (
            '<box label="car" xtl="0" ytl="0" xbr="99" ybr="99"/><points label="face" points="10,20;50,70"/>',
            [[10, 20, 40, 50]],
        ),
        ('<points label="face" points="30,40"/>', "has no area"),
        (BOX + '<points label="face" points="150,40"/>', "has no area"),
        ('<blob label="face"/>', "<blob>"),
        ('<box label="face" xtl="ten"/>', "no coordinate"),
        ('<tag label="Face"/>', "tagged as a face"),
    ],
)
def test_cvat_shapes(facemill, shapes, wanted):
    first, second = read(facemill, "cvat", cvat_image(shapes)).records
    check(first, wanted)
    assert second["status"] == "no_face"


def frames(first=0, last=9, step=1):
    values = {"start_frame": first, "stop_frame": last, "frame_filter": f"step={step}"}
    return "".join(f"<{name}>{value}</{name}>" for name, value in values.items())


def cvat_video(meta, *tracks):
    """A track is its task and its frames."""
    boxes = [(task, "".join(BOX.replace('label="face"', f'frame="{n}"') for n in at)) for task, at in tracks]
    text = "".join(f'<track id="{task}" task_id="{task}" label="face">{each}</track>' for task, each in boxes)
    return f"<annotations><meta>{meta}</meta>{text}</annotations>"


def faces_by_frame(result):
    return [(record["path"], record["frame"], len(record["faces"])) for record in result.records]


@pytest.mark.parametrize("shown", [(2, 9, 3), (0, 5, 1), (4, 9, 1)])
def test_frames_that_cvat_never_showed_get_no_record(facemill, clip, shown):
    first, last, step = shown
    text = cvat_video(f"<task>{frames(*shown)}<source>clip.mp4</source></task>", (1, [first]))
    result = read(facemill, "cvat", text, root=(), status=0)
    assert faces_by_frame(result) == [("clip.mp4", n, int(n == first)) for n in range(first, last + 1, step)]
    facemill("redact", "-o", "public.mp4", stdin=result.stdout, status=1)
    assert not (facemill.folder / "public.mp4").exists()


def test_a_cvat_job_is_of_the_only_clip_or_of_the_named_one(facemill, clip, tmp_path):
    text = cvat_video(f"<job>{frames(0, 1)}</job>", (1, [1]))
    assert faces_by_frame(read(facemill, "cvat", text, root=())) == [("clip.mp4", 0, 0), ("clip.mp4", 1, 1)]
    shutil.copy(tmp_path / "clip.mp4", tmp_path / "other.mp4")
    assert "does not name its video" in read(facemill, "cvat", text, root=(), status=1).stderr
    assert faces_by_frame(read(facemill, "cvat", text, root=("--root", "other.mp4")))[1] == (
        "other.mp4",
        1,
        1,
    )


def test_a_cvat_project_numbers_each_subsets_frames_in_one_run(facemill, clip, tmp_path):
    tasks = ""
    for number, subset in [(1, "test"), (2, "train"), (3, "train"), (4, "train")]:
        shutil.copy(tmp_path / "clip.mp4", tmp_path / f"{number}.mp4")
        about = f"<id>{number}</id><subset>{subset}</subset><source>{number}.mp4</source>"
        tasks += f"<task>{about}{frames(0, 1)}</task>"
    text = cvat_video(f"<project><tasks>{tasks}</tasks></project>", (1, [1]), (2, [0]), (4, [5]))
    found = faces_by_frame(read(facemill, "cvat", text, root=(), status=0))
    assert [(path, frame) for path, frame, count in found if count] == [
        ("1.mp4", 1),
        ("2.mp4", 0),
        ("4.mp4", 1),
    ]
    assert "3.mp4" not in [path for path, _, _ in found]


def region(kind, id="r", **value):
    return {"id": id, "type": kind, "value": value} | SIZE


def task(*results, image="a.png"):
    return {"data": {"image": image}, "annotations": [{"result": results}]}


RECTANGLE = {"x": 5, "y": 20, "width": 20, "height": 50}
CAR = {"x": 50, "y": 0, "width": 40, "height": 90}


@pytest.mark.parametrize(
    ("results", "wanted"),
    [
        (
            [region("polygonlabels", points=[[5, 20], [25, 30], [9, 70]], polygonlabels=["face"])],
            [[10, 20, 40, 50]],
        ),
        ([region("ellipse", x=15, y=45, radiusX=10, radiusY=25)], [[10, 20, 40, 50]]),
        ([region("ellipse", x=15, y=45, radiusX=12.5, radiusY=20, rotation=90)], [[10, 20, 40, 50]]),
        (
            [
                region("rectanglelabels", **RECTANGLE, rectanglelabels=["dog", "face"]),
                region("choices", "c", choices=["night"]),
            ],
            [[10, 20, 40, 50]],
        ),
        (
            [
                region("rectangle", **RECTANGLE),
                region("labels", **RECTANGLE, labels=["face"]),
                region("rectangle", "c", **CAR),
                region("labels", "c", **CAR, labels=["car"]),
            ],
            [[10, 20, 40, 50]],
        ),
        ([region("keypointlabels", x=15, y=45, width=0.3, keypointlabels=["face"])], "has no area"),
        ([region("brushlabels", format="rle", rle=[0, 1], brushlabels=["face"])], "'brushlabels'"),
        ([region("newshape", corners=4)], "'newshape'"),
    ],
)
def test_label_studio_shapes(facemill, results, wanted):
    first, second = read(facemill, "label-studio", [task(*results), task(image="b.png")]).records
    check(first, wanted)
    assert second["status"] == "no_face"


def test_label_studio_tasks_that_nobody_labelled(facemill):
    predicted = {"data": {"image": "a.png"}, "predictions": [{"result": []}]}
    short = [{"image": "b.png", "id": 2}, {"image": "b.png", "annotation_id": 3}]
    first, second, third = read(facemill, "label-studio", [predicted, *short], status=1).records
    assert first["search"] == "normal"
    check(second, "nobody has labelled it")
    assert (third["status"], third.get("search")) == ("no_face", None)
    check(read(facemill, "label-studio", task(region("rectangle", **RECTANGLE))).record, [[10, 20, 40, 50]])


def test_label_studio_keeps_a_buckets_folders(facemill):
    keys = ["day1/a.png", "day2/a.png", "old/b.png"]
    records = read(facemill, "label-studio", [task(image=f"s3://bucket/{key}") for key in keys]).records
    assert [(record["path"], record["status"]) for record in records] == [
        ("photos/day1/a.png", "no_face"),
        ("photos/day2/a.png", "error"),
        ("photos/b.png", "no_face"),
    ]


def coco(*annotations):
    return {
        "annotations": [{"image_id": 1, "category_id": 1} | each for each in annotations],
        "images": [{"id": 2, "file_name": "b.png"}, {"id": 1, "file_name": "a.png"}],
        "categories": [{"id": 1, "name": "face"}],
    }


@pytest.mark.parametrize(
    ("annotation", "wanted"),
    [
        ({"bbox": [5, 25, 50, 40], "attributes": {"rotation": 90}}, [[10, 20, 40, 50]]),
        ({"bbox": [], "segmentation": [[10, 20, 50, 30, 20, 70]]}, [[10, 20, 40, 50]]),
        ({"keypoints": [10, 20, 2, 0, 0, 0, 50, 70, 1]}, [[10, 20, 40, 50]]),
        ({"segmentation": {"counts": "0", "size": [100, 200]}}, "has no area"),
        ({"bbox": [1, 2, "x", 4]}, "cannot be read"),
        ({"bbox": [1, 2, 3, 4], "category_id": 7}, "unknown category 7"),
    ],
)
def test_coco_shapes(facemill, annotation, wanted):
    first, second = read(facemill, "coco", coco(annotation)).records
    assert first["status"] == "no_face"
    check(second, wanted)


def test_coco_without_annotations_is_not_labelled(facemill):
    text = coco()
    del text["annotations"]
    check(read(facemill, "coco", text, status=1).records[0], "no list of annotations")


def test_coco_is_not_held_as_a_tree(facemill, tmp_path):
    def peak_bytes(count):
        text = json.dumps(coco(*[{"segmentation": [[10, 20, 50, 70] * 250]}] * count), separators=(",", ":"))
        (tmp_path / "labels").write_text(text)
        command = [
            "/usr/bin/time",
            "-f%M",
            *facemill.command("import", "labels", "--from", "coco", "--root", "photos"),
        ]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, check=True)
        return 1024 * int(done.stderr.split()[-1]), len(text)

    if not os.path.exists("/usr/bin/time"):
        pytest.skip("GNU time is not installed")
    (least, _), (peak, size) = peak_bytes(1), peak_bytes(2000)
    assert peak - least < 3 * size


def yolo_set(folder, labels):
    for name, text in ({"data.yaml": "names: [face]"} | labels).items():
        (folder / "set" / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / "set" / name).write_text(text)


@pytest.mark.parametrize(
    ("rest", "wanted"),
    [
        ("0.9", {"score": 0.9}),
        ("7", {"track": 7}),
        ("0.91 1", {"score": 0.91, "track": 1}),
        ("-1 " * 10, {}),
        (
            ".1 .4 .2 .4 .15 .5 .11 .6 .19 .6",
            {"keypoints": [[19.5, 39.5], [39.5, 39.5], [29.5, 49.5], [21.5, 59.5], [37.5, 59.5]]},
        ),
        ("91.5", "no score or track"),
        (".1 .3 .2 .3 .1 .6 .2 .6", "kpt_shape"),
        (".1 .4 2 .2 .4 2", "kpt_shape"),
    ],
)
def test_what_follows_a_yolo_box(facemill, tmp_path, rest, wanted):
    yolo_set(tmp_path, {"b.txt": f"0 0.15 0.45 0.2 0.5 {rest}"})
    record = facemill("import", "set", "--from", "yolo", "--root", "photos", status=None).records[1]
    if isinstance(wanted, str):
        return check(record, wanted)
    assert record["faces"] == [{"id": 0, "box": [9.5, 19.5, 40, 50], "outputs": []} | wanted]


def test_a_yolo_outline_of_seven_points_is_no_pose(facemill, tmp_path):
    yolo_set(tmp_path, {"b.txt": "0 .5 .4 .56 .44 .6 .5 .55 .6 .45 .6 .4 .5 .44 .44"})
    check(facemill("import", "set", "--from", "yolo", "--root", "photos").records[1], [[80, 40, 40, 20]])


@pytest.mark.parametrize("folder", ["labels/val", "obj_train_data", "valid/labels"])
def test_yolo_labels_find_their_photos_below_the_root(facemill, tmp_path, folder):
    yolo_set(tmp_path, {f"{folder}/day1/a.txt": "0 .5 .5 .2 .2", "labels/train/b.txt": ""})
    records = facemill("import", "set", "--from", "yolo", "--root", "photos").records
    assert [(record["name"], record["status"], record.get("search")) for record in records] == [
        ("a.png", "no_face", "normal"),
        ("b.png", "no_face", None),
        ("day1/a.png", "ok", None),
    ]


@pytest.mark.parametrize("other", ["face_masked", "head", "person", "Gesicht", "Ada", "2", "child in car"])
def test_a_class_that_might_be_a_face_must_be_settled(facemill, other):
    text = cvat_image(BOX + BOX.replace("face", other))
    refused = read(facemill, "cvat", text, status=1)
    assert not refused.records and other in refused.stderr and "--class" in refused.stderr
    assert len(read(facemill, "cvat", text, "--class", "face", status=0).records[0]["faces"]) == 1


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize(
    ("fields", "accepted"),
    [
        ({"search": "normal"}, False),
        ({"search": "thorough", "dropped": [{"id": 1, "reason": "min_size", "box": [1, 1, 9, 9]}]}, False),
        ({"search": "normal", "review": {"state": "approved"}}, True),
        ({"search": "thorough"}, True),
    ],
)
def test_labels_that_may_lack_faces_come_back_as_a_normal_search(facemill, format, fields, accepted):
    record = {"path": "photos/b.png", "name": "b.png", "faces": []} | fields
    facemill("export", "--to", format, "-o", FORMATS[format], stdin=[record])
    root = [] if format == "yolo" else ["--root", "photos"]
    back = facemill("import", FORMATS[format], "--from", format, *root).record
    assert back.get("search") == (None if accepted else "normal")


def test_xml_is_well_formed_whatever_a_name_holds(facemill):
    face = {"box": [1, 1, 9, 9], "person": "a\x00\x1b]]>\uffff<b"}
    records = [
        {"path": "photos/a.png", "name": name, "faces": [face]} for name in ('\t"<&\n.png', "\x01.png")
    ]
    result = facemill("export", "--to", "cvat", stdin=records, status=1)
    (image,) = ET.fromstring(result.stdout).iter("image")
    assert image.get("name") == records[0]["name"]
    assert image.find("box/attribute").text == "a\ufffd\ufffd]]>\ufffd<b"
    assert "XML cannot hold its name" in result.stderr
