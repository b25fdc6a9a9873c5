import re
from dataclasses import replace

from hypothesis import given
from hypothesis import strategies as st
from playwright.sync_api import expect

from semcom import Decoded
from semcom.web.text_view import aligned_words


def test_by_keyboard_alone_a_line_is_verified_or_lost(tab, address):
    def press(*keys):
        for key in keys:
            tab.page.keyboard.press(key)
        tab.settled()

    line = "We saw two otters and a badger this morning."
    tab.open(address)
    press(*["Tab"] * 5)
    tab.page.keyboard.insert_text(f"{line} ")
    press("Enter", "Tab", "Tab", "Tab", "End")
    exact = tab.card("lm-exact")
    expect(exact.locator(".words")).to_have_text(line)
    expect(exact.locator(".badge")).to_have_text(["Verified", "Exact"])
    expect(exact.locator(".meaning")).to_contain_text(re.compile(r"from otter, badger:.*otter lives_in river \d+%"))
    press("Home")
    expect(exact.locator(".badge")).to_have_text(["Lost"])
    expect(exact.locator(".meaning")).to_be_hidden()
    expect(tab.card("lm-map").locator(".wrong.doubted").first).to_be_visible()
    before = tab.note.inner_text()
    press("Shift+Tab", "Enter")
    expect(tab.note).not_to_have_text(before)


def test_a_carrier_offset_is_no_fade(tab, address):
    expect(tab.open(address, channel="offset", snr=12).note).to_contain_text("does not fade, so the SNR stays 12.0 dB")


def test_a_long_line_is_sent_whole_or_refused(tab, serving, bpsk):
    line = " ".join(f"word{number}" for number in range(200))
    with serving([bpsk]) as address:
        tab.open(address, snr=24, channel="awgn").set("sentence", line)
        expect(tab.find(".words")).to_have_text(line)
        expect(tab.set("sentence", "é" * 2001).alert).to_contain_text("2,001 characters, and the page takes 2,000")
        expect(tab.find("article.stale")).to_have_count(1)
        expect(tab.set("sentence", "\x1c").card("bpsk")).to_contain_text("nothing to send but white space")


def test_faults_are_named_in_words_and_signs(tab, serving, bpsk):
    class Mishearing:
        def receive(self, observations):
            return [Decoded("we act how", 0.2, (1.0, 0.5, 0.95))]

    with serving([replace(bpsk, receiver=Mishearing())]) as address:
        tab.open(address, sentence="we must act now")
        expect(tab.find(".words")).to_have_text("we missing: [must] act? (doubted) ×how (wrong, sent as now)")
        expect(tab.find(".badge")).to_have_text("1 wrong, 1 missing")


def test_typed_markup_stays_text_and_the_page_explains_itself(tab, address):
    markup = '<img src=x onerror="throw 1"> <i>☃</i> &amp;'
    tab.open(address, sentence=markup, snr=24)
    expect(tab.card("lm-map").locator(".words")).to_have_text(markup)
    expect(tab.card("ti-gsc")).to_contain_text(re.compile("Not sent.*The sentence holds", re.S))
    explanations = tab.find("article .what").all_text_contents()
    assert len(set(explanations)) == 5 and not any("of your own" in each for each in explanations)
    assert {"CSI", "BLEU-1", "SNR", "�"} <= set(tab.find("#glossary dt").all_text_contents())
    tab.page.get_by_role("link", name="Graph").click()
    expect(tab.set("term", markup).alert).to_contain_text("<img src=x")
    assert tab.find("i, img[src=x]").count() == 0


@given(*[st.lists(st.sampled_from("abc"), max_size=8)] * 2)
def test_an_alignment_keeps_every_word_of_both_lines(sent, received):
    pairs = aligned_words(" ".join(sent), Decoded(" ".join(received)))
    assert [pair["sent"] for pair in pairs if pair["sent"]] == sent
    assert [pair["text"] for pair in pairs if pair["text"]] == received
