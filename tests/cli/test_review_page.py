"""The review page in a real browser."""

import shutil

import numpy as np
import pytest
from clips import SOUND, ffmpeg, frames_of, is_black_at
from PIL import Image
from reviewing import counting_clip, frame_records, reviewing

webdriver = pytest.importorskip("selenium.webdriver")
Keys = webdriver.Keys


class Page:
    def __init__(self, driver):
        self.driver = driver

    def until(self, script):
        wait = pytest.importorskip("selenium.webdriver.support.wait").WebDriverWait(self.driver, 30, 0.03)
        return wait.until(lambda driver: driver.execute_script(f"return {script}"))

    def settle(self):
        self.until("document.body.ariaBusy === 'false'")

    def open(self, review):
        self.driver.get(review.address)
        self.until("document.querySelector('.tile span')")

    def find(self, selector):
        return self.until(f"document.querySelector('{selector}')")

    def click(self, selector):
        self.find(selector).click()
        self.settle()

    def press(self, *keys, shift=False):
        actions = webdriver.ActionChains(self.driver, duration=0)
        (actions.key_down(Keys.SHIFT) if shift else actions).send_keys(*keys).key_up(Keys.SHIFT).perform()
        self.settle()

    def approve_clip(self):
        """It does not wait for the page, which may be waiting for an answer."""
        webdriver.ActionChains(self.driver).key_down(Keys.SHIFT).send_keys(Keys.ENTER).key_up(
            Keys.SHIFT
        ).perform()

    def click_action(self, title):
        self.driver.find_element("xpath", f"//*[@class='row selected']//button[.='{title}']").click()
        self.settle()

    def drag(self, start, end, width):
        """In the pixels of a photo that is so wide."""
        shown = self.find("#picture").rect
        actions = webdriver.ActionChains(self.driver, duration=0)
        pointer = actions.w3c_actions.pointer_action
        for point, then in ((start, pointer.pointer_down), (end, pointer.pointer_up)):
            x, y = np.multiply(point, shown["width"] / width) + np.array([shown["x"], shown["y"]])
            pointer.move_to_location(round(x), round(y))
            then()
        actions.perform()
        self.settle()


@pytest.fixture(scope="module")
def page():
    if not shutil.which("chromedriver"):
        pytest.skip("chromedriver is not installed")
    options = webdriver.ChromeOptions()
    for word in (
        "--headless",
        "--no-sandbox",
        "--disable-dev-shm-usage",
        "--disable-background-networking",
        "--window-size=1280,900",
    ):
        options.add_argument(word)
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as driver:
        yield Page(driver)


@pytest.fixture(autouse=True)
def no_script_errors(page):
    yield
    page.driver.get("about:blank")
    assert [entry for entry in page.driver.get_log("browser") if entry["source"] != "network"] == []


def photo(samples, **fields):
    return {"path": str(samples / "hopper.jpg"), "name": "a.png", "width": 512, "height": 600} | fields


def test_draw_keep_approve_and_redact(facemill, page, samples, tmp_path):
    faces = [{"box": [20, 20, 80, 80], "score": 0.9}, {"box": [400, 20, 60, 60], "score": 0.8}]
    with reviewing(facemill, [photo(samples, search="normal", faces=faces)]) as review:
        page.open(review)
        page.click(".tile")
        page.drag((177, 117), (352, 334), 512)
        page.drag((60, 60), (60, 60), 512)
        page.press("k", "r")
        assert "as redact would" in page.find("#about").text
        page.press(Keys.ENTER)
        assert page.find("#count").text == "1 of 1 approved"
        assert review.records[0]["faces"][2]["box"] == pytest.approx([177, 117, 175, 217], abs=2)
        facemill(
            "redact", "--style", "solid", "--color", "lime", "-o", "out.png", stdin=review.path.read_bytes()
        )
    before, after = (
        np.asarray(Image.open(path)).astype(int) for path in (samples / "hopper.jpg", tmp_path / "out.png")
    )
    assert (after[120:330, 180:350] == [0, 255, 0]).all()
    assert (after[20:80, 400:460] == [0, 255, 0]).all()
    assert np.abs(after - before)[20:100, 20:100].max() <= 2


def test_move_resize_delete_and_undo_while_zoomed(facemill, page, samples):
    with reviewing(facemill, [photo(samples, faces=[{"box": [200, 250, 80, 80]}])]) as review:
        page.open(review)
        page.press(Keys.ENTER, "+")
        page.drag((240, 290), (260, 300), 512)
        assert review.records[0]["faces"][0]["box"] == pytest.approx([220, 260, 80, 80], abs=1.5)
        page.drag((302, 342), (330, 380), 512)
        assert review.records[0]["faces"][0]["box"] == pytest.approx([220, 260, 110, 120], abs=2)
        page.press(Keys.DELETE)
        assert review.records[0]["faces"] == []
        page.press("z", "z", "z")
        assert review.records[0]["faces"] == [{"box": [200, 250, 80, 80]}]


def test_tracks_are_drawn_kept_and_deleted(facemill, page, tmp_path):
    ffmpeg("-f lavfi -i color=gray:s=320x240:d=0.24", tmp_path / "a.mp4")
    faces = [{"box": [20, 180, 40, 40], "track": 0}, {"box": [250, 180, 30, 30], "track": 1}]
    with reviewing(facemill, [r | {"faces": faces} for r in facemill("detect", "a.mp4").records]) as review:
        page.open(review)
        page.press(Keys.ENTER, "n")
        page.press("k", shift=True)
        page.press("n")
        page.press(Keys.DELETE, shift=True)
        page.drag((20, 40), (60, 80), 320)
        page.press("....")
        page.drag((220, 40), (260, 80), 320)
        page.approve_clip()
        assert "0.04 s of this clip's 0.2 s (17%) were never shown" in page.find("dialog[open]").text
        page.click("dialog button:nth-child(2)")
        facemill("redact", "--style", "solid", "-o", "b.mp4", stdin=review.records)
    frames = frames_of(tmp_path / "b.mp4")
    assert [is_black_at(frame, 40 + 50 * i, 60) for i, frame in enumerate(frames)] == [True] * 5 + [False]
    assert frames[:, 170:].min() > 100


def test_names_stay_text(facemill, page, samples):
    markup = "<img src=x onerror=alert(1)><b>"
    records = [
        photo(samples, name=markup, faces=[{"box": [177, 117, 175, 217], "person": name}])
        for name in (markup, markup, "p1")
    ]
    with reviewing(facemill, records) as review:
        page.open(review)
        assert page.find(".tile span").get_attribute("textContent") == markup
        page.click("#show-people")
        page.click(".face button")
        page.find("#people .person:last-child input").send_keys(
            Keys.CONTROL, "a", Keys.NULL, markup, Keys.ENTER
        )
        page.until("document.querySelectorAll('#people .person').length === 1")
        assert [r["faces"][0].get("person") for r in review.records] == [None, markup, markup]
        assert page.driver.find_elements("css selector", "b") == []


def test_a_long_list_has_few_tiles(facemill, page, samples):
    with reviewing(facemill, [photo(samples, name=f"{i}.jpg", faces=[]) for i in range(100_000)]) as review:
        page.open(review)
        page.driver.execute_script("document.getElementById('scroller').scrollTop = 1e9")
        page.until("document.getElementById('tiles').textContent.includes('99999.jpg')")
        assert len(page.driver.find_elements("css selector", ".tile")) < 60


def test_a_change_that_is_not_saved_is_not_shown(facemill, page, samples):
    with reviewing(facemill, [photo(samples, faces=[])]) as review:
        page.open(review)
        page.press(Keys.ENTER)
        review.path.write_text("theirs")
        page.drag((10, 10), (90, 90), 512)
        assert "changed by something else" in page.find("#problem").text
        assert page.driver.find_elements("css selector", ".box") == []


# Notes the level of each frame that the video presents, with the number that the page gives it.
WATCH = """
const film = document.getElementById("film"), pen = new OffscreenCanvas(1, 1).getContext("2d");
window.watched = [];
const note = () => {
  pen.drawImage(film, 0, 0, 1, 1);
  const level = pen.getImageData(0, 0, 1, 1).data[1];
  queueMicrotask(() => watched.push([Number(document.getElementById("frame").value), level]));
};
const timeCode = document.getElementById("time-code");
new MutationObserver(() => film.paused || note()).observe(timeCode, { childList: true });
"""


@pytest.mark.parametrize(
    ("name", "codecs", "route"),
    [
        ("a.mp4", "", "clip"),
        ("a.mkv", "-output_ts_offset 7", "clip"),
        ("a.mp4", "-c:v libx265 -x265-params log-level=none", "proxy"),
        ("a.ts", "-c:v libx264 -c:a ac3", "proxy"),
    ],
)
def test_a_clip_plays_with_its_sound_and_pauses_on_the_frame_of_its_boxes(
    facemill, page, tmp_path, name, codecs, route
):
    levels = frames_of(counting_clip(tmp_path / name, SOUND.replace("d=1", "d=2"), codecs)).mean((1, 2, 3))
    records = [
        record | {"faces": [{"box": [record["frame"], 9, 20, 20], "track": 0}]}
        for record in facemill("detect", name).records
    ]
    with reviewing(facemill, records) as review:
        page.open(review)
        page.press(Keys.ENTER, "......<")
        page.driver.execute_script(WATCH)
        page.press(" ")
        page.until("watched.length > 8")
        assert page.find("#film").get_attribute("src").startswith(review.address + route)
        assert page.until("document.getElementById('film').webkitAudioDecodedByteCount") > 0
        page.press(" ")
        frames, seen = np.transpose(page.until("watched"))
        # A busy browser may have moved on by the time that its frame is copied.
        assert frames[0] in range(6, 12) and np.median(np.abs(seen - levels[frames])) < 2.5

        frame = int(page.find("#time-code").text.split()[-1])
        assert frame >= frames[-1] and f"record={frame}&" in page.find("#picture img").get_attribute("src")
        shown = page.find("#picture").rect
        assert (page.find(".box").rect["x"] - shown["x"]) * 96 / shown["width"] == pytest.approx(
            frame + 0.5, abs=0.3
        )


def test_real_footage_is_watched_redacted_and_approved(facemill, page, data, models):
    models("yunet")
    with reviewing(facemill, facemill("detect", data / "footage/hand.mp4").stdout) as review:
        page.open(review)
        page.press(Keys.ENTER)
        assert len(page.driver.find_elements("css selector", "#commands button")) == 6
        assert page.until("document.querySelector('#tracks img').naturalWidth") == 68
        page.press("r", " ")
        assert "redacted=1" in page.find("#film").get_attribute("src")
        page.until("document.getElementById('film').hidden")
        page.settle()
        assert page.find("#time-code").text.endswith(f"frame {len(review.records) - 1}")
        page.approve_clip()
        # A busy machine may have skipped a moment, which the page then owns up to.
        if (
            page.until(
                "document.querySelector('dialog[open]') || document.getElementById('photo-view').hidden"
            )
            is not True
        ):
            page.click("dialog button:nth-child(2)")
        assert page.find("#count").text == "1 of 1 approved"


def test_the_timeline_leads_to_doubts_and_edits_tracks(facemill, page, tmp_path):
    counting_clip(tmp_path / "a.mp4")
    faces = [
        [{"box": [9, 9, 20, 20], "track": i // 20, "score": 0.9}] * (10 <= i < 30 and i != 20)
        for i in range(50)
    ]
    tracks = lambda: [face["track"] for record in review.records for face in record["faces"]]  # noqa: E731
    with reviewing(facemill, frame_records("a.mp4", faces)) as review:
        page.open(review)
        page.press(Keys.ENTER, "d")
        assert (page.find("#time-code").text, page.find("#hint").text) == (
            "00:00.36 · frame 9",
            "Begins in the next frame: #0",
        )
        page.click_action("Join")
        page.click("#tracks .row:last-child .lane")
        assert tracks() == [1] * 20
        page.press("......")
        page.click_action("Split")
        assert tracks() == [1] * 5 + [2] * 15
        page.click_action("Keep")
        page.find("#tracks .selected input").send_keys("Ann", Keys.ENTER)
        page.settle()
        page.click("#tracks .row img")
        page.click_action("Delete")
        assert [(face["keep"], face["person"]) for record in review.records for face in record["faces"]] == [
            (True, "Ann")
        ] * 15
        page.press("?")
        assert "Split its track here" in page.find("dialog[open]").text


def test_a_long_clip_has_few_rows(facemill, page, tmp_path):
    counting_clip(tmp_path / "a.mp4")
    faces = [[{"box": [9, 9, 20, 20], "track": i // 180}] for i in range(90_000)]
    with reviewing(facemill, frame_records("a.mp4", faces)) as review:
        page.open(review)
        page.press(Keys.ENTER)
        page.driver.execute_script("document.getElementById('track-scroller').scrollTop = 1e9")
        page.until("document.getElementById('tracks').textContent.includes('#499')")
        assert len(page.driver.find_elements("css selector", "#tracks .row")) < 12


def test_hidden_kept_and_dropped_faces_have_the_legends_colours(facemill, page, samples):
    faces = [{"box": [20, 20, 80, 80]}, {"box": [200, 20, 70, 70], "keep": True}]
    with reviewing(
        facemill,
        [photo(samples, faces=faces, dropped=[{"id": 5, "reason": "min_size", "box": [300, 300, 30, 30]}])],
    ) as review:
        page.open(review)
        page.press(Keys.ENTER)
        boxes, legend = (
            [
                page.until(
                    f"getComputedStyle(document.querySelector('{where} .{kind}'), '{part}').outlineColor"
                )
                for kind in ("hidden", "kept", "dropped")
            ]
            for where, part in (("#boxes", ""), ("#legend", "::before"))
        )
        assert boxes == legend and len(set(boxes)) == 3


def test_a_face_without_a_group_can_be_named(facemill, page, samples):
    with reviewing(
        facemill, [photo(samples, faces=[{"box": [9, 9, 30, 30]}, {"box": [177, 117, 175, 217]}])]
    ) as review:
        page.open(review)
        page.click("#show-people")
        page.find("#strangers .face input").send_keys("Grace", Keys.ENTER)
        page.find("#people .person")
        assert [face.get("person") for face in review.records[0]["faces"]] == [None, "Grace"]
