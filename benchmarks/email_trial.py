"""The estimator and the uplift model on a real randomised email test: Kevin Hillstrom's, of 64,000 shoppers (2008).

    python -m benchmarks.email_trial FOLDER     # It holds customers.parquet, with the columns as he published them.

Uplift is judged out of sample, by five folds. Which shoppers share a fold moves the figure, so it is drawn many times.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.tables import print_table
from nextstay.methods.experiments.estimators import Sums
from nextstay.methods.experiments.uplift import Trial, best_share, held_out_chances, weigh_evidence

ARMS = ["No E-Mail", "Mens E-Mail", "Womens E-Mail"]
OUTCOMES = ["visit", "conversion", "spend"]
SHARE = 0.3


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--draws", type=int, default=20, help="how many times to draw the folds")
    options = parser.parse_args()
    shoppers = pd.read_parquet(options.folder / "customers.parquet")
    known = shoppers[["recency", "mens", "womens", "newbie", "zip_code", "channel"]]
    features = pd.get_dummies(known.assign(history=np.log1p(shoppers["history"])), drop_first=True).to_numpy(float)
    arm = shoppers["segment"].map(ARMS.index).to_numpy()
    compare_arms(arm, features, shoppers[OUTCOMES].to_numpy(float))
    for email in (2, 1):
        rows = np.isin(arm, [0, email])
        is_treated, has_visited = arm[rows] == email, shoppers["visit"].to_numpy(bool)[rows]
        share = np.full(rows.sum(), is_treated.mean())
        trial = Trial(np.arange(rows.sum()), features[rows], is_treated, share, has_visited)
        judge_uplift(ARMS[email], trial, options.draws)


def compare_arms(arm: np.ndarray, features: np.ndarray, outcomes: np.ndarray) -> None:
    sums, rows = Sums(features.shape[1]), []
    sums.add(np.arange(len(arm)), np.zeros(len(arm), int), arm, features, outcomes)
    for email in (1, 2):
        for number, name in enumerate(OUTCOMES):
            plain = outcomes[arm == email, number].mean() - outcomes[arm == 0, number].mean()
            ours, unadjusted = (sums.compare(number, [email], [0], adjust) for adjust in (True, False))
            assert ours and unadjusted
            interval = f"{ours.estimate:.4f} ({ours.low:.4f} to {ours.high:.4f})"
            is_inside = "yes" if ours.low <= plain <= ours.high else "no"
            rows.append(
                [ARMS[email], name, f"{plain:.4f}", interval, is_inside, f"{ours.error / unadjusted.error:.3f}"]
            )
    print_table("Against no email", ["Email", "Outcome", "Plain", "Ours", "Plain is inside", "Relative width"], rows)


def judge_uplift(name: str, trial: Trial, draws: int) -> None:
    def lift(rows: np.ndarray) -> float:
        return trial.has_booked[rows & trial.is_treated].mean() - trial.has_booked[rows & ~trial.is_treated].mean()

    average, ratios, used = lift(np.ones(len(trial.member), bool)), [], 0
    for seed in range(draws):
        without, with_email = chances = held_out_chances(trial, seed)
        ratios.append([lift(best_share(scores, SHARE)) / average for scores in (with_email - without, without)])
        used += weigh_evidence(trial, chances, [SHARE])[0].gain_low > 0
    print_table(
        f"{name}: visits rise by {average:.2%}. The rise among the best {SHARE:.0%}, as a multiple of that",
        ["Chosen by", "Mean", "Least", "Most"],
        (
            [ranking, *(f"{figure(column):.2f}" for figure in (np.mean, np.min, np.max))]
            for ranking, column in zip(["uplift", "chance of a visit"], np.transpose(ratios), strict=True)
        ),
    )
    print(f"The evidence was enough to use uplift in {used} of {draws} draws.\n")


if __name__ == "__main__":
    main()
