"""How near `idyom` comes to Pearce's figures. Takes the folder of IDyOM's two melody sets."""

import sys
from pathlib import Path

import melodyfw

THESIS_SHORT_TERM = {"stm_escape": "c", "stm_update_exclusion": False}
MODELS = {
    "ltm, order 2, back-off": {"models": "ltm", "ltm_order_bound": 2, "ltm_mixtures": False},
    "ltm, order 2": {"models": "ltm", "ltm_order_bound": 2},
    "ltm": {"models": "ltm"},
    "ltm+": {"models": "ltm+"},
    "stm, as in the thesis": {"models": "stm", **THESIS_SHORT_TERM},
    "both+, as in the thesis": {"ltm_stm_bias": 2, **THESIS_SHORT_TERM},
    "the defaults": {},
}

if __name__ == "__main__":
    for name in ("1-nova-scotia", "2-chorales"):
        tunes = melodyfw.read(Path(sys.argv[1], name))
        for label, options in MODELS.items():
            found = melodyfw.predict(
                "idyom", tunes, plain_folds=True, jobs=1, set={"idyom": options}
            )
            bits = found["idyom"].pitch
            by_melody = tunes.by_melody(bits).mean_of(bits).mean()
            print(f"{name}, {label}: {by_melody:.3f} by melody, {bits.mean():.3f} by note")
