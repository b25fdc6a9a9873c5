import json

from playwright.sync_api import expect

from semcom.web.results_view import results_view
from semcom.web.studies import results_folder


def stored(system, snr_db):
    rows = json.loads((results_folder() / "ti-gsc" / "figure-9.json").read_text("utf-8"))["rows"]
    wanted = {"system": system, "side_information": "true CSI", "channel": "rayleigh", "snr_db": snr_db}
    return next(row for row in rows if wanted.items() <= row.items())


def test_values_are_the_files_by_pointer_keyboard_and_table(tab, address):
    tab.open(address, "results", study="ti-gsc", system="deepsc; given true CSI")
    tab.set("condition", tab.find("[name=condition] option", has_text="rayleigh").get_attribute("value"))
    chart, value = tab.find(".chart"), tab.find(".readout .estimate")
    chart.press("Home")
    chart.press("ArrowRight")
    row = stored("deepsc", 3)
    expect(value).to_have_text("{bleu1:.3f} {bleu1_low:.3f} to {bleu1_high:.3f}".format(**row))
    expect(chart).to_have_attribute("aria-valuetext", f"At 3 dB: deepsc; given true CSI {row['bleu1']:.3f}")
    chart.hover(position={"x": chart.bounding_box()["width"] - 5, "y": 50})
    expect(value).to_contain_text(f"{stored('deepsc', 24)['bleu1']:.3f}")
    expect(tab.set("score", "exact").find("tbody b").nth(1)).to_have_text(f"{row['exact']:.3f}")
    expect(tab.set("scale", "log").find("tbody b").nth(1)).to_have_text(f"{1 - row['exact']:.3f}")
    tab.find("[name=system][value=deepsc]").check()
    expect(tab.find(".chart .curve")).to_have_count(2)


def test_every_study_draws_and_one_style_means_one_system(tab, address):
    styles = set()
    tab.open(address, "results")
    for study in tab.find("[name=study] option").evaluate_all("options => options.map(option => option.value)"):
        assert tab.set("study", study).find(".chart .curve").count() and "NaN" not in tab.find(".chart").inner_html()
        assert tab.find(".score-meaning").inner_text()
        pairs = "labels => labels.map(label => [label.control.value, label.querySelector('svg').innerHTML])"
        styles |= set(map(tuple, tab.find(".choices label").evaluate_all(pairs)))
    assert len(styles) == len({name for name, _ in styles}) == len({style for _, style in styles}) > 10


def test_each_curve_has_one_value_at_each_place():
    for study in results_view(results_folder())["studies"]:
        for curve in (curve for condition in study["conditions"] for curve in condition["curves"]):
            assert all(len({x for x, *_ in points}) == len(points) for points in curve["scores"].values()), curve
