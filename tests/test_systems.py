from dataclasses import replace

import pytest

import semcom
from semcom.link.options import SystemOptions
from semcom.systems import files_of, load_systems, trained_folder


@pytest.mark.parametrize(
    ("name", "settings", "cause"),
    [
        ("ti-gsc", {"effort": 2}, "has no setting effort"),
        ("ti-gsc", {"effort": -5}, "effort must be"),
        ("lm-ldpc", {"pretrained": "a/model"}, "has no setting pretrained"),
        ("lm-map", {"effort": "2"}, "effort must be a number"),
        ("lm-map", {"checksum": "no"}, "True or False"),
        ("lm-map", {"examples": "one line"}, "not one string"),
        ("lm-map", {"code": print}, "takes no code"),
        ("deepsc+bits", {}, "takes no \\+bits"),
    ],
)
def test_a_setting_is_obeyed_or_refused(name, settings, cause):
    with pytest.raises(semcom.SemcomError, match=cause):
        semcom.load_system(name, **settings)


def test_each_of_several_systems_gets_the_settings_that_it_takes():
    assert [system.name for system in load_systems(["deepsc", "lm-exact"], SystemOptions(effort=2))] == [
        "deepsc",
        "lm-exact + effort 2",
    ]


def test_the_files_behind_a_name():
    assert trained_folder("lm-map") / "config.json" in files_of("lm-ldpc+csi")


@pytest.mark.parametrize(
    "make",
    [
        lambda: semcom.Tdl("a"),
        lambda: semcom.Doppler("fast"),
        lambda: semcom.Rician(float("nan")),
        lambda: semcom.SideInformation(csi_error=0.1),
        lambda: semcom.System("mine", None, None, carries="Text"),
    ],
)
def test_channels_and_systems_refuse_what_they_would_misread(make):
    with pytest.raises(semcom.SemcomError):
        make()


def test_side_information_alone_keeps_two_systems_apart():
    rows = semcom.evaluate(
        ["lm-exact", "lm-exact+csi", "lm-exact+csi"], ["ships at noon"], ["awgn"], [20], per_message=True
    )
    assert [row.system for row in rows] == ["lm-exact", "lm-exact #1", "lm-exact #2"]
    (difference,) = semcom.differences([rows[0], replace(rows[1], system="lm-exact")])
    assert difference.system == "lm-exact; given true CSI minus lm-exact"
