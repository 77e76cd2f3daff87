"""Everything in a folder is read or named, whoever walks it."""

import os

import pytest
from PIL import Image

from edgert import InvalidInput, open_source
from edgert._batch.fleet.recordings import list_recordings
from edgert.toolkit.data.datasets import Dataset

FORMATS = {
    "1.jpg": "JPEG",
    "2.jfif": "JPEG",
    "3.jpe": "JPEG",
    "4.mpo": "MPO",
    "5.gif": "GIF",
    "6.jp2": "JPEG2000",
    "7.tga": "TGA",
    "8": "JPEG",
    "9.download": "PNG",
    "linked/10.png": "PNG",
}
PASSED_OVER = (
    "clip.mp4, notes.txt, pipe (not images); .cache (hidden); "
    "again, up, linked/back (listed already)"
)


def link_around(folder, outside):
    """A subfolder that lies elsewhere, a second name for the folder, and two loops."""
    outside.mkdir()
    folder.mkdir()
    (folder / "linked").symlink_to(outside)
    (folder / "again").symlink_to(".")
    (folder / "up").symlink_to("..")
    (outside / "back").symlink_to(folder)


@pytest.fixture
def photos(tmp_path):
    folder = tmp_path / "photos"
    link_around(folder, tmp_path / "outside")
    for shade, (name, kind) in enumerate(FORMATS.items()):
        Image.new("L", (8, 8), 20 * shade).save(folder / name, kind)
    Image.new("L", (8, 8)).save(tmp_path / "beside.png")
    for name in ("notes.txt", "clip.mp4", ".cache"):
        (folder / name).write_text("no image")
    os.mkfifo(folder / "pipe")
    return folder


def shades(frames):
    return [round(frame.to_array("gray")[0, 0] / 20) for frame in frames]


def test_a_source_reads_or_names_each(photos, caplog):
    source = open_source(photos)
    assert shades(source) == list(range(10))
    assert source.files == [photos / name for name in FORMATS]
    assert caplog.messages == [f"in {photos}, passed over {PASSED_OVER}"]


def test_the_toolkit_reads_or_names_each(photos):
    pages = [Image.new("L", (8, 8), shade) for shade in (200, 220)]
    pages[0].save(photos / "z.tif", save_all=True, append_images=pages[1:])
    (photos / "0.png").write_text("no image")
    with pytest.warns(UserWarning, match="skipped"):
        data = Dataset(photos)
        assert shades(item.frame for item in data) == list(range(12))
    others, broken = data.skipped
    assert others.endswith(PASSED_OVER) and "0.png" in broken


@pytest.mark.filterwarnings("ignore:Corrupt EXIF")
def test_every_bad_file_is_named_and_none_costs_the_rest(photos):
    bad = ["0.png", "2.webp", "3.tif", "4.heic", "5.jp2"]
    for name in bad:
        (photos / name).write_bytes(b"II*\0" + bytes(range(99)))
    (photos / "unmounted").symlink_to("nowhere")
    seen = []
    with pytest.raises(InvalidInput, match="6 of 16 images were left out") as raised:
        seen.extend(open_source(photos))
    assert shades(seen) == list(range(10))
    assert all(name in str(raised.value) for name in (*bad, "unmounted"))


def test_a_folder_without_images_says_what_it_holds(tmp_path):
    for number in range(30):
        (tmp_path / f"{number}.txt").touch()
    (tmp_path / "a.jxl").touch()
    with pytest.raises(InvalidInput, match=r"no image: 0\.txt, .* 9\.txt, 20 more \.txt, a\.jxl"):
        open_source(tmp_path)


def test_a_fleet_finds_recordings_by_content_and_through_links(ffmpeg, tmp_path):
    folder = tmp_path / "in"
    link_around(folder, tmp_path / "outside")
    for name in ("monday", "results"):
        (folder / name).mkdir()
    (folder / "latest").symlink_to("monday")
    (folder / "shortcut").symlink_to("results")
    ffmpeg("-f", "lavfi", "-i", "testsrc=s=32x32:d=0.2", "-f", "mpegts", tmp_path / "clip")
    names = ["REC0001", "b.vid", "linked/c.ts", "monday/d.ts"]
    for name in (*names, "results/e.ts"):
        (folder / name).write_bytes((tmp_path / "clip").read_bytes())
    Image.new("L", (8, 8)).save(folder / "b.thm", "JPEG")
    (folder / "gps.txt").write_text("some notes\n" * 500)
    listing = list_recordings(folder, excluded=folder / "results")
    assert sorted(map(str, listing.recordings)) == names
    assert listing.passed_over == (
        "b.thm, gps.txt (not videos); again, latest, up, linked/back (listed already)"
    )
