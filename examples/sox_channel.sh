#!/bin/sh
# A noisy telephone line, made by sox: a fast clock, the band from 300 to 3,400 Hz, 8,000 samples/s, and hiss.
#
#   semcom send lines.txt -o sent.wav --system lm-map
#   examples/sox_channel.sh sent.wav got.wav
#   semcom receive got.wav
#
# A third argument is Es/N0 in dB, by default 6.
set -eu
line="speed 1.0001 highpass 300 lowpass 3400 rate 8000 vol 0.5"
# Bursts are on 92% of the time, 1,600 symbols/s share 4,000 Hz of noise, and sox's noise has power 1/3.
hiss=$(sox "$1" -n $line stat 2>&1 |
  awk -v db="${3:-6}" '/RMS +amplitude/ { print $3 * sqrt(3 * 4000 / 1600 / 0.92 / 10 ^ (db / 10)) }')
sox -R "$1" -p $line |
  sox -R -m -v 1 -p -v "$hiss" "|sox -R -r 8000 -n -p synth $(soxi -D "$1") whitenoise" -b 16 "$2"
