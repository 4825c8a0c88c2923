"""The viewer's opening time and frame rate in headless Chromium, without a GPU; or a screenshot of it.

Usage: python -m benchmarks.viewer FILE [--seconds T] [--screenshot OUT.png]
HBOT_CHROMIUM is the path of an executable that is not on the PATH.
"""

import argparse
import io
import os
import shutil
import tempfile
from pathlib import Path

from PIL import Image

from hbot.replay.format import load_replay
from hbot.replay.html_export import export_html

CHROMIUM_NAMES = (os.environ.get("HBOT_CHROMIUM", "chromium"), "chromium-browser", "google-chrome")
CHROMIUM = next(filter(None, map(shutil.which, CHROMIUM_NAMES)), None)
CHROMIUM_ARGS = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
]
VIEWPORT_SIZE = 1440, 900
READY_SELECTOR = "#game-time:not(:empty)"
PLAYBACK_SECONDS = 4
KEYFRAME_TIMEOUT_MS = 4000  # For the decoding that the viewer does while it is paused.
WAIT_FOR_PAINT_SCRIPT = """async () => {
    for (let index = 0; index < 2; index++) await new Promise(requestAnimationFrame);
    return performance.now() / 1000;
}"""
COUNT_FRAMES_SCRIPT = """async (seconds) => {
    let frameCount = 0;
    document.getElementById("play").click();
    for (const end = performance.now() + 1000 * seconds; performance.now() < end; frameCount++) {
        await new Promise(requestAnimationFrame);
    }
    document.getElementById("play").click();
    return frameCount;
}"""


def get_browser_cpu_seconds() -> float:
    """Return the CPU time of all of Chromium's processes, which a busy machine does not inflate as much."""
    import psutil

    processes = [
        process for process in psutil.Process().children(recursive=True) if "chrom" in process.name()
    ]
    return sum(sum(process.cpu_times()[:2]) for process in processes)


def main() -> None:
    from playwright.sync_api import sync_playwright

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", type=Path, metavar="FILE", help="A replay.")
    parser.add_argument("--seconds", type=float, help="The game time; by default that of the most shots.")
    parser.add_argument("--screenshot", type=Path, help="Write a PNG instead of measuring.")
    args = parser.parse_args()
    replay = load_replay(args.path)
    if args.seconds is None:
        busiest_frame = max(replay.frames, key=lambda frame: len(frame.get("shots", ())))
        args.seconds = (busiest_frame["loop"] - 1) / replay.loops_per_second
    with tempfile.TemporaryDirectory() as directory, sync_playwright() as driver:
        page_size = (page_path := Path(directory) / "game.html").write_bytes(export_html(replay))
        browser = driver.chromium.launch(executable_path=CHROMIUM, args=CHROMIUM_ARGS)
        page = browser.new_page(
            viewport={"width": VIEWPORT_SIZE[0], "height": VIEWPORT_SIZE[1]}, offline=True
        )
        page.wait_for_timeout(2000)  # Chromium's own start-up continues in the background.
        start = get_browser_cpu_seconds()
        page.goto(page_path.as_uri())
        page.wait_for_selector(READY_SELECTOR)
        seconds, cpu_seconds = page.evaluate(WAIT_FOR_PAINT_SCRIPT), get_browser_cpu_seconds() - start
        page.goto(f"{page_path.as_uri()}#t={args.seconds}")
        page.evaluate(WAIT_FOR_PAINT_SCRIPT)
        if args.screenshot:
            image = Image.open(io.BytesIO(page.screenshot())).convert("RGB")
            image.save(args.screenshot, optimize=True)
            return
        print(f"File: {args.path.stat().st_size / 1e6:.2f} MB, page: {page_size / 1e6:.2f} MB")
        print(f"Opening: {seconds:.2f} s, {cpu_seconds:.2f} s of CPU time")
        page.wait_for_timeout(KEYFRAME_TIMEOUT_MS)
        for label, keys in ("Following battles", ""), ("The whole map, with fog", "0f"):
            page.keyboard.type(keys)
            start = get_browser_cpu_seconds()
            frame_count = page.evaluate(COUNT_FRAMES_SCRIPT, PLAYBACK_SECONDS)
            cpu_ms = 1000 * (get_browser_cpu_seconds() - start) / frame_count
            print(f"{label}: {frame_count / PLAYBACK_SECONDS:.0f} frames/s, {cpu_ms:.1f} ms of CPU time each")


if __name__ == "__main__":
    main()
