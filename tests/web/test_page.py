"""What all views share: their state in the address, their fit, and waiting and failing."""

import re
from dataclasses import replace
from urllib.parse import urlsplit

from playwright.sync_api import expect

SHOWN = "section => [section.innerText, ...[...section.querySelectorAll('path')].map(path => path.getAttribute('d'))]"


def test_the_address_holds_the_whole_state_of_each_view(tab, address):
    def reopened_alike(last):
        expect(tab.page).to_have_url(re.compile(last))
        url, before = tab.page.url, tab.find("section:visible").evaluate(SHOWN)
        tab.page.reload()
        assert tab.settled().find("section:visible").evaluate(SHOWN) == before and tab.page.url == url
        expect(tab.alert).to_have_count(0)

    tab.open(address).set("sentence", "Is 50% + #1 & more?").set("channel", "rician").set("snr", 9).press("New fade")
    reopened_alike("fade=3")
    tab.page.get_by_role("link", name="Graph").click()
    tab.set("term", "owl").set("snr", -3).press("New fade").press("New message")
    reopened_alike("message=1")
    tab.page.get_by_role("link", name="Sound").click()
    tab.set("line", "Hello").set("bandwidth", 500)
    reopened_alike("bandwidth=500")
    tab.page.get_by_role("link", name="Results").click()
    tab.set("study", "moving").set("condition", tab.find("[name=condition] option").last.get_attribute("value"))
    tab.set("score", "exact").set("scale", "log").find("[name=system][value=lm-map]").uncheck()
    reopened_alike(r"scale=log(?!.*system=lm-map(&|$))")
    tab.page.go_back()
    expect(tab.find("[name=line]")).to_have_value("Hello")


def test_an_address_that_cannot_be_obeyed_says_so(tab, address):
    tab.open(address, "graph", snr=99, channel="moon", fade=-1, colour="red", term="fox")
    expect(tab.alert).to_contain_text("channel, fade, snr, colour")
    expect(tab.find(".sent .term").first).to_have_text("fox")


def test_every_view_fits_a_phone_and_several_systems_stand_under_the_slider(tab, address):
    tab.page.set_viewport_size({"width": 360, "height": 640})
    tab.open(address, snr=12).find("#glossary summary").click()
    tab.find(".status").first.evaluate("status => scrollTo(0, status.offsetTop - 40)")
    expect(tab.find("#text-view [name=snr]")).to_be_in_viewport(ratio=1)
    expect(tab.find("article").nth(4)).to_be_in_viewport(ratio=1)
    for view in ["Sound", "Graph", "Results", "Text"]:
        tab.page.get_by_role("link", name=view, exact=True).click()
        expect(tab.find(f"#{view.lower()}-view")).to_be_visible()
        assert tab.settled().page.evaluate("document.documentElement.scrollWidth") <= 360


def test_a_wait_is_explained_and_old_answers_do_not_look_current(tab, address):
    tab.page.route("**/api/text", lambda route: None)
    tab.page.goto(address)
    expect(tab.note).to_contain_text(re.compile(r"Sending through lm-exact.*compiles.*\(\d+ s\)"))
    tab.page.unroute_all()
    tab.settled().page.route("**/api/text", lambda route: None)
    tab.find("#text-view [name=snr]").fill("20")
    labels = tab.find("article").evaluate_all("cards => cards.map(card => getComputedStyle(card, '::after').content)")
    assert labels == ['"Waiting…"'] * 6
    tab.page.unroute_all()
    tab.settled()


def test_failed_requests_are_errors_and_are_not_the_end(tab, address):
    tab.page.route("**/api/about", lambda route: route.abort(), times=1)
    tab.page.route("**/api/graph", lambda route: route.fulfill(status=500, body="Internal Server Error"), times=1)
    tab.page.goto(f"{address}#graph")
    expect(tab.alert).to_contain_text("Problem: The server does not answer")
    expect(tab.alert).to_contain_text("Problem: The server failed")
    tab.press("Try again")
    expect(tab.find(".sent .term")).to_have_count(4)
    expect(tab.alert).to_have_count(0)


def test_a_server_that_hangs_is_noticed(tab, address):
    tab.page.clock.install()
    tab.open(address, "graph")
    with tab.page.expect_request("**/api/alive"):
        tab.page.route(re.compile("api/(alive|about)"), lambda route: None)
        tab.page.clock.fast_forward(3000)
    tab.page.clock.fast_forward(9000)
    expect(tab.alert).to_contain_text("has not answered in 8 s")
    expect(tab.find("#graph-view .halves > *").first).to_have_css("opacity", "0.4")
    tab.page.unroute_all()
    expect(tab.alert).to_have_count(0)


def test_after_a_restart_each_answer_stands_under_its_own_name(tab, serving, bpsk):
    class Broken:
        def receive(self, observations):
            raise RuntimeError

    broken = replace(bpsk, name="broken", receiver=Broken())
    with serving([bpsk, broken]) as address:
        tab.open(address, sentence="Hello", snr=24)
        expect(tab.find("article")).to_have_text([re.compile("bpsk.*Exact", re.S), re.compile("broken.*Failed", re.S)])
    with serving([broken, bpsk, bpsk], urlsplit(address).port):
        expect(tab.find("article h2")).to_have_text(["broken", "bpsk #1", "bpsk #2"])
        expect(tab.find("article .verdicts")).to_have_text(["Failed", "Exact", "Exact"])
        expect(tab.card("bpsk #2").locator(".words")).to_have_text("Hello")
