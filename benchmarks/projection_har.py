"""Score every method on HAR, and measure what the headline figure leaves out."""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
from sklearn.svm import SVC
from targets import finish, held

from mecsim.projection import Setting, evaluate, fit_model, privacy_index, read_data
from mecsim.projection.evaluation import score
from mecsim.projection.splits import split_rows

PAPERS_KP = Setting(method="kp", gamma=0.001)
# The best setting that projection_choose.py finds on the fitting rows.
CHOSEN = Setting(method="conditional", landmarks=1000, gamma=0.003, rho=0.01, penalty=3, bits=1)
ROWS = {
    "raw": (Setting(method="raw"), ()),
    "random": (Setting(method="random"), ()),
    "pca": (Setting(method="pca"), ()),
    "lda": (Setting(method="lda"), ()),
    "sp": (Setting(method="sp"), (0.82, 0.88)),
    "kp": (PAPERS_KP, (0.81, 0.87)),
    "conditional": (Setting(method="conditional"), ()),
    "chosen, float32": (replace(CHOSEN, bits=None), ()),
    "chosen": (CHOSEN, (0.93,)),
    "label": (Setting(method="label"), ()),
}


def read_har(data):
    """Read DIR/har, which is UCI's folder or holds har.npz."""
    archive = data / "har" / "har.npz"
    return read_data(archive if archive.exists() else archive.parent)


def scores(result):
    return f"{result.accuracy:.1%} / {result.sensitive_accuracy:.1%} / {result.privacy_index:.3f}"


def every_method(har):
    print("d = 5: intended / sensitive / PI")
    for name, (setting, target) in ROWS.items():
        blocks, random = (evaluate(har, setting, split=split) for split in ("blocks", "random"))
        print(
            f"{name:16} blocks {scores(blocks)} ({blocks.attacker}), "
            f"50 linked {blocks.linked[50]:.0%}; random {scores(random)}; "
            f"{blocks.model.multiply_adds:,} multiply-adds, {blocks.upload_bits:,} bits"
            + (f"; PI on blocks {held(blocks.privacy_index, *target)}" if target else ""),
            flush=True,
        )
    print(f"chance: intended {blocks.chance:.1%}, sensitive {blocks.sensitive_chance:.1%}")
    indices = [evaluate(har, replace(CHOSEN, seed=seed)).privacy_index for seed in range(1, 5)]
    print(f"chosen, four other draws of landmarks: PI {min(indices):.3f} to {max(indices):.3f}")


def one_weak_attacker(har):
    print("\nkp on the random split, judged by one SVM with γ = 0.001 on unscaled y")
    result = evaluate(har, PAPERS_KP, split="random")
    train, test = har.take(result.split.train), har.take(result.split.test)
    known, unknown = (result.model.transform(part.features) for part in (train, test))
    for spread in (0.1, 1, 10, 100):
        factor = spread / known.std()
        intended, sensitive = (
            SVC(gamma=0.001).fit(factor * known, seen).score(factor * unknown, asked)
            for seen, asked in [(train.intended, test.intended), (train.sensitive, test.sensitive)]
        )
        index = privacy_index(intended, sensitive)
        print(f"standard deviation of y {spread:4}: {intended:.1%} / {sensitive:.1%} / {index:.3f}")


def strangers(har):
    print("\nSensitive accuracy among the even-numbered people, by whose rows fit the projection")
    even, odd = (har.take(np.flatnonzero(har.sensitive % 2 == rest)) for rest in (0, 1))
    split = split_rows(even, "blocks", seed=0)
    fitting = {"theirs": even.take(split.fit), "others": odd.take(split_rows(odd, "blocks", 0).fit)}
    for name in ("lda", "sp", "conditional", "chosen"):
        setting = ROWS[name][0]
        for whose, rows in fitting.items():
            result = score(even, setting, fit_model(rows, setting), split)
            print(f"{name:12} {whose}: {scores(result)}; chance {result.sensitive_chance:.1%}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds har/")
    har = read_har(parser.parse_args().data)
    every_method(har)
    one_weak_attacker(har)
    strangers(har)


if __name__ == "__main__":
    main()
    finish()
