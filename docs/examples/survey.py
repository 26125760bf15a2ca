"""From a weighted survey to the map of its answers and the tables of a paper.

The respondents are simulated. How urban and how well off they are shapes their answers,
and the sample has too many from cities, which the weights put right.
"""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import lowdim.plot

rng, n = np.random.default_rng(0), 1500
urban, means = rng.normal(size=(2, n))


def answers(trait, *levels):
    return pd.qcut(trait + 0.6 * rng.normal(size=n), len(levels), levels)


survey = pd.DataFrame(
    {
        "home": answers(urban, "village", "suburb", "city"),
        "commute": answers(urban - 0.3 * means, "car", "train", "bicycle"),
        "garden": answers(urban - 0.6 * means, "yes", "no"),
        "tenure": answers(means - 0.4 * urban, "rents", "owns"),
        "holiday": answers(means, "none", "at home", "abroad"),
        "dining out": answers(means + 0.7 * urban, "never", "monthly", "weekly"),
    }
)
weights = survey["home"].map({"village": 1.2, "suburb": 1.1, "city": 0.7}).astype(float)

fit = lowdim.mca(survey, 3, sample_weight=weights)
print(fit.summary().round(3))
fields = ("column_embedding", "column_contributions", "column_cos2")
table = pd.concat({name: fit.to_frame(name).axis1 for name in fields}, axis=1)
print("\nThe answers that make axis 1:")
print(table.nlargest(6, "column_contributions").round(3))

mixed = survey.assign(
    income=np.round(38 + 9 * means + 5 * rng.normal(size=n)),
    rooms=np.round(4.5 + 0.7 * means - urban + 0.7 * rng.normal(size=n)).clip(1),
)
both = lowdim.famd(mixed, sample_weight=weights)
age = pd.Series(45 + 6 * means + 10 * rng.normal(size=n), name="age")
print("\nAge, which did not make the map:", lowdim.explain(both, age), sep="\n")

figure, (left, right) = plt.subplots(1, 2, figsize=(14, 6.5), layout="constrained")
lowdim.plot.biplot(fit, color="0.85", axes=(0, 1), ax=left)
lowdim.plot.biplot(both, color="0.85", ax=right)
left.set_title("The answers, by MCA")
right.set_title("With income and rooms, by FAMD")
figure.savefig("survey.png", dpi=110)
print("wrote survey.png")
