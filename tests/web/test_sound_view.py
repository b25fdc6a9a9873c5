import re

import numpy as np
import soundfile
from playwright.sync_api import expect

LINE = "Send <b>water</b> ☃"
DROP = """(target, hex) => {
    const bytes = hex.match(/../g).map((pair) => parseInt(pair, 16));
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([new Uint8Array(bytes)], "<i>dropped.flac"));
    target.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
}"""
BRIGHTEST_HZ = """canvas => {
    const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, 1);
    const greens = data.filter((_, i) => i % 4 === 1);
    return (3000 * greens.indexOf(Math.max(...greens))) / canvas.width;
}"""


def downloaded(tab):
    with tab.page.expect_download() as download:
        tab.page.get_by_role("link", name="Download WAV").click()
    return soundfile.read(download.value.path())


def test_a_line_crosses_a_noisy_room_to_the_microphone(tab, address, microphone_file):
    samples, rate = downloaded(tab.open(address, "sound", line=LINE))
    on_air = float(re.search(r"([\d.]+) s on the air", tab.note.inner_text())[1])
    assert on_air < len(samples) / rate < on_air + 0.5
    room = 0.2 * np.pad(samples, rate // 2)
    soundfile.write(microphone_file, room + np.random.default_rng(0).normal(0, 0.1, len(room)), rate)
    tab.page.context.grant_permissions(["microphone"])
    tab.press("Listen")
    expect(tab.find(".heard li", has_text="Verified").first.locator(".words")).to_have_text(LINE)
    assert tab.find("canvas").evaluate("canvas => canvas.getContext('2d').getImageData(0, 0, 1, 1).data[3]") == 255
    tab.press("Stop listening")
    expect(tab.find(".listening .note")).to_have_text("The microphone is off.")
    expect(tab.page.get_by_role("button", name="Listen")).to_be_enabled()


def test_playing_and_a_microphone_that_is_not_allowed(tab, address):
    tab.open(address, "sound", line="Yes").press("Play")
    expect(tab.find(".play")).to_have_text("Stop playing")
    expect(tab.find(".play")).to_have_text("Play")
    expect(tab.alert).to_have_count(0)
    expect(tab.press("Listen").alert).to_contain_text("microphone")
    expect(tab.set("line", "").find(".play")).to_be_disabled()


def test_a_dropped_file_gives_its_lines(tab, address, tmp_path):
    samples, rate = downloaded(tab.open(address, "sound", line="Yes", bandwidth=500))
    right_only = np.stack([0 * samples, samples], 1)[::6]
    soundfile.write(path := tmp_path / "line.flac", right_only, rate // 6, "PCM_S8")
    tab.find("#sound-view .lede").evaluate(DROP, path.read_bytes().hex())
    expect(tab.find(".heard li")).to_have_text([re.compile("VerifiedYes<i>dropped.flac, at 0:00")])


def test_a_line_that_is_cut_off_is_reported_lost(tab, address, tmp_path):
    samples, rate = downloaded(tab.open(address, "sound", line=np.random.default_rng(0).bytes(150).hex()))
    soundfile.write(path := tmp_path / "cut.wav", samples[: 11 * rate : 6], rate // 6)  # Its first block is whole.
    tab.find("[type=file]").set_input_files(path)
    expect(tab.find(".listening .note")).to_contain_text("0 lines verified and 1 lost")
    expect(tab.find(".heard .badge")).to_have_text(["Lost"])


def test_files_without_a_line_and_over_the_limits(tab, address, tmp_path):
    def opened(name):
        tab.find("[type=file]").set_input_files(tmp_path / name)
        return tab.settled().find(".listening .status")

    tab.open(address, "sound")
    expect(tab.find(".file-limits")).to_contain_text("128 MB and 10 minutes")
    soundfile.write(tmp_path / "whistle.wav", 0.5 * np.sin(2 * np.pi * 700 / 44_100 * np.arange(44_100)), 44_100)
    expect(opened("whistle.wav")).to_contain_text("1.0 s: no line was found. The search was for tones")
    assert tab.find("canvas").evaluate(BRIGHTEST_HZ) == 700
    (tmp_path / "notes.wav").write_text("not sound")
    expect(opened("notes.wav")).to_contain_text("Problem: notes.wav: not WAV audio")
    soundfile.write(tmp_path / "long.flac", np.zeros(601 * 6000, np.int16), 6000)
    expect(opened("long.flac")).to_contain_text("long.flac: is over 10 minutes long")
    with (tmp_path / "large.wav").open("wb") as file:
        file.truncate(128_000_001)
    expect(opened("large.wav")).to_contain_text("large.wav: is over 128 MB")
