#!/usr/bin/env python3
"""Remakes docs/images from samples/. Needs Pillow, Selenium, Chromium, ffmpeg and facemill."""

import io
import json
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

from PIL import Image
from selenium import webdriver

DOCS = Path(__file__).resolve().parent
SAMPLES = DOCS.parent / "samples"
GAP = 6
HEAD = (90, 0, 360, 270)  # Of astronaut.jpg.


def facemill(folder: Path, command: str, records: bytes = b"") -> bytes:
    words = ["facemill", *command.split(), "--quiet", "--existing", "replace"]
    return subprocess.run(words, cwd=folder, input=records, stdout=subprocess.PIPE, check=True).stdout


def made_by(folder: Path, command: str, records: bytes = b"") -> Image.Image:
    facemill(folder, f"{command} -o made.png", records)
    return Image.open(folder / "made.png").convert("RGB")


def save_row(name: str, pictures: list[Image.Image], height: int) -> None:
    panels = [
        p.resize((round(p.width * height / p.height), height), Image.Resampling.LANCZOS) for p in pictures
    ]
    row = Image.new("RGB", (sum(panel.width + GAP for panel in panels) - GAP, height), "white")
    left = 0
    for panel in panels:
        row.paste(panel, (left, 0))
        left += panel.width + GAP
    row.save(DOCS / "images" / name, quality=85, optimize=True, subsampling=0)


def result(folder: Path) -> None:
    photo = "portrait.png"
    Image.open(SAMPLES / "astronaut.jpg").crop((85, 0, 365, 330)).save(folder / photo)
    commands = [
        f"landmarks {photo} + draw",
        f"align {photo}",
        f"segment {photo}",
        f"redact {photo} --style mosaic",
    ]
    save_row("result.jpg", [Image.open(folder / photo), *(made_by(folder, c) for c in commands)], 330)


def data_sets(folder: Path) -> None:
    sheet = made_by(folder, "align samples/group.jpg samples/hopper.jpg + draw --sheet --grid 5x1")
    save_row("data-sets.jpg", [sheet], sheet.height)


def anonymise(folder: Path) -> None:
    options = ["", "--style mosaic", "--style solid --region eyes", "--region head"]
    pictures = [made_by(folder, f"redact samples/astronaut.jpg {option}") for option in options]
    save_row("anonymise.jpg", [picture.crop(HEAD) for picture in pictures], 220)


def paste_back(folder: Path) -> None:
    records = facemill(folder, "align samples/astronaut.jpg -o crop.png")
    edited = Image.open(folder / "crop.png").convert("L")
    edited.save(folder / "crop.png")
    options = ["", "--exclude mouth,u_lip,l_lip", "--keep skin,nose"]
    pasted = [made_by(folder, f"composite {option}", records).crop(HEAD) for option in options]
    save_row("paste-back.jpg", [edited, *pasted], 220)


def faces(folder: Path) -> None:
    Image.open(SAMPLES / "astronaut.jpg").crop(HEAD).rotate(90).save(folder / "turned.png")
    turned = made_by(folder, "landmarks turned.png --rotations + draw")
    options = ["--background #cfe0f0", "--background blur"]
    pictures = [made_by(folder, f"segment samples/astronaut.jpg {option}").crop(HEAD) for option in options]
    parts = made_by(
        folder, "align samples/astronaut.jpg + segment --what parts + draw --sheet --cell 512 --grid 1"
    )
    save_row("faces.jpg", [turned, parts.crop((0, 0, 512, 512)), *pictures], 220)


def id_photos(folder: Path) -> None:
    photos = ["samples/astronaut.jpg", "samples/hopper.jpg"]
    passport = "--size 35x45mm --head 32mm --eye-line 45%"
    pictures = [made_by(folder, f"crop {photo} {passport}") for photo in photos]
    pictures.append(made_by(folder, f"segment {photos[0]} --background #e8e8e8 + crop {passport}"))
    save_row("id-photos.jpg", pictures, 270)


def review(folder: Path) -> None:
    pan = "scale=1100:-2,crop=640:360:5*n:0"
    making = f"ffmpeg -v error -loop 1 -i samples/group.jpg -t 3.6 -vf {pan} -pix_fmt yuv420p interview.mp4"
    subprocess.run(making.split(), cwd=folder, check=True)
    records = [json.loads(line) for line in facemill(folder, "detect interview.mp4").splitlines()]
    host = records[len(records) // 2]["faces"][0]["track"]
    for face in (face for record in records for face in record["faces"] if face["track"] == host):
        face |= {"keep": True, "person": "Grace Hopper"}
    (folder / "found.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
    options = webdriver.ChromeOptions()
    for word in ("--headless", "--no-sandbox", "--disable-background-networking", "--window-size=1200,880"):
        options.add_argument(word)
    with (
        subprocess.Popen(
            ["facemill", "review", "found.jsonl", "--no-open"], cwd=folder, stdout=subprocess.PIPE, text=True
        ) as server,
        webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as browser,
    ):
        assert server.stdout
        browser.get(server.stdout.readline().strip())
        for keys in ("\n", " ", " ", "nn"):
            time.sleep(1)
            browser.find_element("tag name", "body").send_keys(keys)
        time.sleep(1)
        screen = Image.open(io.BytesIO(browser.get_screenshot_as_png())).convert("RGB")
        server.terminate()
    save_row("review.jpg", [screen], screen.height)


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "samples").symlink_to(SAMPLES)
        for make in (result, data_sets, anonymise, paste_back, faces, id_photos, review):
            make(folder)


if __name__ == "__main__":
    main()
