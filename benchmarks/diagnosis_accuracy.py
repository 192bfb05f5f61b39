"""Mean accuracy over 30 seeds on the public data sets, with maxfs and four specializations."""

import argparse
import math
import warnings
from pathlib import Path

from targets import finish, held

from mecsim.diagnosis import evaluate, read_cases, sample_cases
from mecsim.diagnosis.domains import read_domains
from mecsim.errors import MecsimWarning

EPSILONS = (0.02, 0.1, 0.25, 1)
ACUTE = ["temperature", "nausea", "lumbar", "pushing", "pain", "burning", "cystitis", "nephritis"]
ADULT_DOMAINS = Path(__file__).parent.parent / "examples" / "domains/adult.yaml"


def data_sets(folder):
    """Yield a name, the cases, any separate test cases and the target at ε = 1."""
    yield "Breast cancer", sample_cases(), None, -math.inf
    if folder is None:
        return
    acute = read_cases(folder / "acute" / "diagnosis.data", names=ACUTE, labels=ACUTE[-2:])
    yield "Acute Inflammations", acute, None, 85
    names = [column.name for column in read_domains(ADULT_DOMAINS)]
    for name, domains in [("Adult, taxonomy", ADULT_DOMAINS), ("Adult, no taxonomy", None)]:
        adult = folder / "adult"
        cases = read_cases(adult / "adult.data", names=names, labels="income", domains=domains)
        yield name, cases, read_cases(adult / "adult.test", names=names, like=cases.index), 80


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="a folder with UCI's files in acute/ and adult/")
    warnings.simplefilter("ignore", MecsimWarning)
    data = parser.parse_args().data
    header = [*(f"ε={epsilon}" for epsilon in EPSILONS), "CART", "major."]
    print(f"{'Accuracy (%)':19}", *(f"{name:>8}" for name in header), sep="")
    for name, cases, test, target in data_sets(data):
        scores = evaluate(
            cases, test=test, epsilon=EPSILONS, specializations=[4], utility=["maxfs"]
        )
        means = (f"{100 * mean:8.1f}" for mean in scores["accuracy"])
        print(
            f"{name:19}",
            *means,
            " ",
            held(100 * scores["accuracy"].iloc[len(EPSILONS) - 1], target),
            sep="",
        )


if __name__ == "__main__":
    main()
    finish()
