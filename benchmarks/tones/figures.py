"""Draw delivery.png from delivery.json, and measure and draw the spectrum.

python benchmarks/tones/figures.py results/tones
"""

import json
import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from scipy.signal import hilbert, welch

from semcom.files import write_json
from semcom.radio.tones import frame

RATE = 8000
BANDS_HZ = {frame.WIDE: (300, 2700), frame.NARROW: (1250, 1750)}


def draw_delivery(folder: Path) -> None:
    rows = json.loads((folder / "delivery.json").read_text())["rows"]
    figure = Figure((11, 3.6), layout="constrained")
    panels = figure.subplots(1, 3, sharex=True, sharey=True)
    modems = sorted({row["modem"] for row in rows}, key=lambda name: (not name.startswith("tones"), name))
    for axes, channel in zip(panels, ("noise", "poor HF", "room"), strict=True):
        for number, modem in enumerate(modems):
            own = sorted(
                (r["energy_db"], r["exact"], r["low"], r["high"])
                for r in rows
                if (r["modem"], r["channel"]) == (modem, channel)
            )
            if own:
                energy, exact, low, high = np.array(own).T
                axes.errorbar(energy, exact, [exact - low, high - exact], fmt=f"C{number}o-", ms=3, lw=1, label=modem)
        axes.set(title=channel, xlabel="Peak energy a message (dB)")
        axes.grid(alpha=0.3)
    panels[0].set_ylabel("Lines that arrive exactly")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=5, frameon=False)
    figure.savefig(folder / "delivery.png", dpi=110)


def measure_spectrum(folder: Path) -> None:
    figure, rows = Figure((8, 3.2), layout="constrained"), []
    axes, rng = figure.subplots(), np.random.default_rng(0)
    for mode, (low, high) in BANDS_HZ.items():
        # The scrambler makes all tones equally likely, whatever the text.
        samples = np.concatenate([frame.modulate(rng.integers(101, size=80), mode, RATE) for _ in range(25)])
        sound = (samples * np.exp(2j * np.pi * frame.CARRIER_HZ / RATE * np.arange(len(samples)))).real
        hertz, power = welch(sound, RATE, nperseg=RATE // mode.baud, detrend=False)
        edges = np.interp([0.005, 0.995], np.cumsum(power) / power.sum(), hertz + mode.baud / 2)
        outside = power[(hertz < low) | (hertz > high)].sum() / power.sum()
        rows.append(
            {
                "mode": mode.bandwidth_hz,
                "occupied_hz": round(edges[1] - edges[0]),
                "band_hz": [low, high],
                "outside_db": round(10 * np.log10(outside), 1),
                "envelope_peak_db": round(20 * np.log10(np.abs(hilbert(sound)).max()), 2),
            }
        )
        axes.plot(hertz, 10 * np.log10(power / power.max()), lw=1, label=f"{mode.bandwidth_hz:,} Hz mode")
    axes.set(xlabel="Frequency of the sound (Hz)", ylabel="Power density (dB)", xlim=(0, 3500), ylim=(-90, 5))
    axes.grid(alpha=0.3)
    axes.legend()
    figure.savefig(folder / "spectrum.png", dpi=110)
    write_json(folder / "spectrum.json", {"rows": rows})


if __name__ == "__main__":
    draw_delivery(Path(sys.argv[1]))
    measure_spectrum(Path(sys.argv[1]))
