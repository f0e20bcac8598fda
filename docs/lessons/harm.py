# %% [markdown]
r"""
# When dropout hurts

So far we have mostly given dropout the job that it was made for: a large network, and too little
data. It is often advised for every network. This lesson collects the cases in which that advice
makes a model worse.

You will be able to recognise four kinds of harm, explain each, and know the remedy. You need
[the penalty](theory.py#linear-regression) from lesson 3, and [lesson 6](tuning.py).

Unless we say otherwise, each contender gets the better of two learning rates on validation data,
and five paired seeds.
"""

# %%
import numpy as np

import dropout_ref as dr
from dropout_ref import datasets
from dropout_ref.torch import Stack, grid

train, validation, test = datasets.mnist(side=14)


def errors(hidden, size, when=(0, 1), **rates):
    """Training, validation and test error (%). Dropout is on during `when`."""
    members = grid(**rates, learning_rate=[0.005, 0.02], seed=range(5))
    rows = [
        np.random.default_rng(m.seed).permutation(8000)[:size] for m in members
    ]
    stack, off = Stack([196, *hidden, 10], members), [None] * (len(hidden) + 1)
    for step, batch in enumerate(stack.batches(*train, steps=800, rows=rows)):
        dropping = when[0] <= step / 800 < when[1]
        stack.step(
            stack.loss(batch.x, batch.y, None if dropping else off), batch.decay
        )
    scores = [
        stack.evaluate(*data).error for data in [(*train, rows), validation, test]
    ]
    scores = 100 * np.reshape(scores, (3, 2, 5))
    return scores[:, scores[1].mean(axis=1).argmin()]


# %% [markdown]
r"""
## Too much data, or too little

Dropout trades variance for bias. With ample data there is little variance to trade. And with only a
handful of examples, the trouble is that most ways of writing a digit were never seen, which no
regulariser can mend. So we expect the gain to lie in between. We fix the rates at 0.2 for inputs
and 0.5 for hidden units, as someone following the usual advice would.
"""

# %%
sizes = [20, 100, 1000, 8000]
usual = dict(input_drop_rate=0.2, drop_rate=0.5)
by_size = np.array(
    [[errors([96, 96], n), errors([96, 96], n, **usual)] for n in sizes]
)

# %% tags=["plot"]
from dropout_ref.notebook import say, show, table
from dropout_ref.plotting import BLUE, GREEN, ORANGE, band, dots, panel

plain, dropped = by_size[:, 0, 2], by_size[:, 1, 2]
ax = panel(
    "The change in test error caused by dropout is uncertain for 20 and 100 "
    "images, slightly negative for 1,000, and clearly positive for 8,000.",
    size=(4.6, 2.9),
    xlabel="Training images",
    ylabel="Change in test error (points)",
    xscale="log",
)
ax.axhline(0, color=ORANGE, linestyle="--", linewidth=1)
band(ax, sizes, dropped - plain, color=BLUE, marker="o")
ax.set_xticks(sizes, [f"{n:,}" for n in sizes])
ax.minorticks_off()
show(
    "With 8,000 images, the usual rates do clear harm. The band is a 95% "
    "interval for the paired change from the control (dashed)."
)

# %% tags=["finding"]
change = [*map(dr.paired_difference, dropped, plain)]
unfitted = by_size[-1, 1, 0]
assert change[-1].low > 1 and unfitted.min() > by_size[-1, 0, 2].mean()
assert (
    all(c.low < 0 and c.high > -0.5 for c in change[:2]) and plain[0].mean() > 40
)
say(f"""
With 8,000 images, dropout adds {change[-1]:.1f} points of error. It has made the network underfit:
its error on its own *training* images is {unfitted.mean():.1f}%, where the control has
{by_size[-1, 0, 0].mean():.1f}% on those and {plain[-1].mean():.1f}% on the test set. A wider
network and a longer run could turn that round, so "too much data" always means too much for this
network and this budget.

At the other end we find no harm, and no sure gain. With 20 images the change is {change[0]:+.1f}
points, on an error of {plain[0].mean():.0f}%.
""")

# %% [markdown]
r"""
So we did not find the sweet spot that we predicted. Our mean gain is largest with the fewest
images, though it is too noisy to be sure of. [@srivastava2014] did find one, with a far larger
network: no benefit at 100 or 500 images, and the largest gain at 5,000.

## Too small a network

One hears that a network with several layers cannot underfit. Depth is no protection, though, if the
layers are narrow. All that the network knows about an image must pass through each of them, and
dropout takes part of that away. A layer of $N$ units is left with none at all with probability
$p^N$.
"""

# %% tags=["browser"]
import numpy as np

import dropout_ref as dr

rng = np.random.default_rng(0)
for units, p in [(4, 0.5), (32, 0.95), (640, 0.95)]:
    left = dr.draw_mask(np.ones((4000, units)), p, rng=rng).sum(axis=1)
    print(
        f"{units:3} units at rate {p}: {left.mean():4.1f} left, none in "
        f"{np.mean(left == 0):.0%}"
    )
    assert abs(np.mean(left == 0) - p**units) < 0.02

# %% [markdown]
r"""
That suggests that a high rate is harmful only because it leaves so few units. To find out, we raise
the rate in two ways. In one the hidden layer stays at 32 units. In the other it grows to $32/q$, so
that 32 units survive on average.
"""

# %%
rates = [0, 0.5, 0.8, 0.95]
fixed = np.array([errors([32], 1000, drop_rate=p) for p in rates])
widened = np.array(
    [errors([round(32 / (1 - p))], 1000, drop_rate=p) for p in rates]
)
wide_control, deep_and_narrow = errors([640], 1000), errors([4, 4, 4], 8000)

# %% tags=["plot"]
for runs, title, alt in [
    (
        fixed,
        "32 units",
        "At fixed width, training and test error both climb steeply at high "
        "rates.",
    ),
    (
        widened,
        "32 units left after dropout",
        "With the layer widened, both errors stay low even at rate 0.95.",
    ),
]:
    ax = panel(
        alt,
        title=title,
        xlabel="Drop rate",
        ylabel="Error (%)",
        ylim=(0, 40),
        xticks=rates,
    )
    band(ax, rates, runs[:, 2], color=BLUE, marker="o", label="test")
    band(
        ax,
        rates,
        runs[:, 0],
        color=GREEN,
        marker="s",
        linestyle="--",
        label="training",
    )
    ax.legend(loc="upper left")
show(
    "A high rate makes a small layer underfit: even the training error rises. "
    "Bands are 95% intervals."
)

# %% tags=["finding"]
ruin = dr.paired_difference(fixed[-1, 2], fixed[0, 2])
assert ruin.low > 5 and fixed[-1, 0].min() > 5
assert deep_and_narrow[0].min() > 10
in_wide = dr.paired_difference(widened[-1, 2], wide_control[2])
assert 0 < in_wide.mean < ruin.mean / 5
say(f"""
At rate 0.95, the fixed layer has {fixed[-1, 0].mean():.0f}% error on its own training images, and
its test error is {ruin:.0f} points above the control's. With 640 units, the same rate still does
harm, but only {in_wide:.1f} points, against a control of that width. So nearly all of the damage
came from having too few units left. And underfitting needs no dropout: three layers of four units,
trained on 8,000 images, misread {dr.estimate(deep_and_narrow[0]):.0f}% of them.
""")

# %% [markdown]
r"""
The playground has [a narrow
network](../playground.md?data=spirals&noise=0.1&size=400&width=12&rate=0.5) in which to watch this
happen.

### A rule of thumb

The usual rule is to raise the rate if the network overfits, and lower it if it underfits. Let us
follow it. We start a narrow and a wide network at rate 0.3, and call a network overfitted if its
validation error is more than twice its training error.
"""

# %%
ladder, walks = [0, 0.3, 0.6, 0.8], {}
for name, hidden, size in [("narrow", [12, 12], 8000), ("wide", [96, 96], 1000)]:
    rung, walks[name] = 1, {}
    while 0 <= rung < len(ladder) and ladder[rung] not in walks[name]:
        found = walks[name][ladder[rung]] = errors(
            hidden, size, drop_rate=ladder[rung]
        )
        rung += 1 if found[1].mean() > 2 * found[0].mean() else -1

# %% tags=["finding"]
table(
    ["Error (%)", "Rate", "Training", "Validation", "Test"],
    [
        [name.capitalize(), p, *(f"{dr.estimate(e):.1f}" for e in found)]
        for name, walk in walks.items()
        for p, found in walk.items()
    ],
)
narrow, wide = walks.values()
mended = dr.paired_difference(narrow[0.3][2], narrow[0][2])
overshot = dr.paired_difference(wide[0.8][2], wide[0.3][2])
assert list(narrow) == [0.3, 0] and mended.low > 1
assert list(wide) == [0.3, 0.6, 0.8] and overshot.low > 1
say(f"""
For the narrow network the rule works: it removes the dropout, and saves {mended:.1f} points. For
the wide one it overshoots. A gap between training and validation is still there at the best rate,
so the rule keeps climbing, and by rate 0.8 it has lost {overshot:.1f} points. Use the gap to choose
a direction, and the validation error to decide when to stop.
""")

# %% [markdown]
r"""
### Dropout for part of the time

[@liu2023] report that dropout can help even a network that underfits, if it is used only at the
start of training. They call this **early dropout**. For networks that overfit they suggest the
reverse, **late dropout**, which is off at first. We try both, switching after a fifth of the steps.
"""

# %%
schedules = {}
for name, hidden, size in [("narrow", [12, 12], 8000), ("wide", [96, 96], 1000)]:
    schedules[name] = {"always": walks[name][0.3][2]}
    for label, when in [
        ("never", (0, 0)),
        ("early", (0, 0.2)),
        ("late", (0.2, 1)),
    ]:
        schedules[name][label] = errors(hidden, size, when, drop_rate=0.3)[2]

# %% tags=["plot"]
for name, runs in schedules.items():
    ax = panel(
        f"Change in test error for three schedules, in the {name} network.",
        size=(3.7, 2.2),
        title=f"The {name} network",
        xlabel="Change in test error (points)",
    )
    ax.axvline(0, color=ORANGE, linestyle="--", linewidth=1)
    labels = ["always", "early", "late"]
    dots(ax, labels, [runs[label] - runs["never"] for label in labels])
show(
    "Rate 0.3 on three schedules, against no dropout (dashed). Small dots are "
    "seeds, and bars are 95% intervals."
)

# %% tags=["finding"]
narrow, wide = schedules.values()
early, always = (
    dr.paired_difference(narrow[k], narrow["never"]) for k in ("early", "always")
)
late = dr.paired_difference(wide["late"], wide["always"])
assert 0 < early.mean < always.mean / 2 and -0.7 < late.mean < 0
say(f"""
Switching dropout off early avoids most of its harm to the narrow network, {early:+.1f} points in
place of {always.mean:+.1f}. But we do not see the gain that the paper found in large vision models.
Late dropout leans the paper's way: in the wide network it changes the error by {late:+.2f} points,
compared with dropping all the time.
""")

# %% [markdown]
r"""
## Regression shrinks

A classifier only has to rank its outputs. A regression has to get their size right, and dropout's
penalty pulls them towards zero. Take $N$ hidden units that all compute the target $y$ exactly, each
with the outgoing weight $a/N$. By [equation 3.2](theory.py#the-noise), the expected loss is

$$
y^2 \Big[(1 - a)^2 + \frac{p}{qN}\, a^2\Big], \quad\text{which is least at}\quad a = \frac{qN}{qN + p} . \tag{10.1}
$$

At test time the network predicts $ay$. With one unit, $a = q$. With four units at rate 0.5, every
prediction is 20% too small. More data does not help, since the number of examples is nowhere in the
formula.
"""

# %% tags=["browser"]
y = rng.normal(size=20_000)
for units in (1, 4, 32):
    noisy = dr.dropout(np.tile(y[:, None], units), 0.5, training=True, rng=rng)
    a = np.linalg.lstsq(noisy, y, rcond=None)[0].sum()
    print(f"{units:2} units: predictions are {a:.2f} of the truth")
    assert abs(a - units / (units + 1)) < 0.02

# %% [markdown]
r"""
A trained network has an output bias, which is never dropped, so it shrinks towards the mean target
and not towards zero. We fit a line, $y = x$, with one hidden layer of 16 ReLUs, and measure the
slope of the predictions.
"""

# %%
x = np.linspace(-1, 1, 2000)[:, None]
members = grid(drop_rate=[0, 0.2, 0.5], learning_rate=0.01, seed=range(5))
lines = Stack([1, 16, 1], members, task="regression").fit(x, x, steps=1500)
predictions = lines.predict(x)[:, :, 0]
slopes = np.polyfit(x[:, 0], predictions.T, 1)[0].reshape(3, 5)

# %% tags=["finding"]
exact, low, high = map(dr.estimate, slopes)
assert (
    high.high < 16 / 17
    and abs(exact.mean - 1) < 0.005
    and high.high < low.mean
    and low.high < 0.99
)
say(f"""
The slope is {exact:.3f} without dropout, {low:.3f} at rate 0.2, and {high:.3f} at rate 0.5. That is
further from 1 than equation 10.1 gives for 16 units, since here only some of them are active for
any one input, and they are not equal. In deeper networks there is a second error on top of this
one, from weight scaling, which we met in lesson 5.
""")

# %% [markdown]
r"""
Unless it overfits badly, as [the network in lesson 6](tuning.py#your-own-data) did, keep the rate
low in a regression, and leave the last hidden layer alone or make it wide.

## Before batch normalisation

A **batch normalisation** layer subtracts the mean of each unit and divides by its standard
deviation. In training it takes both from the batch. For testing it uses averages that it remembered
during training.

Dropout keeps the mean the same in both modes, but not the variance. Let a unit have mean $\mu$ and
variance $v$. Its mean square is $v + \mu^2$, and dropout multiplies that by
$\mathbb E\,\xi^2 = 1/q$. So in training its variance is

$$
\frac{v + \mu^2}{q} - \mu^2 = v + \frac pq\,(v + \mu^2) . \tag{10.2}
$$

The layer remembers this larger number, and at test time divides by too much. [@li2019] call it the
**variance shift**. With $\mu = 0$ and $p = 0.5$, the outputs have half the variance that the next
layer was trained on.
"""

# %% tags=["browser"]
h = rng.normal(size=100_000)
remembered = dr.dropout(h, 0.5, training=True, rng=rng).var()
print(
    f"remembered {remembered:.2f}; at test time, out comes "
    f"{h.var() / remembered:.2f}"
)
assert abs(remembered - 2) < 0.05

# %% [markdown]
r"""
Each such layer repeats the error. We build a network of three blocks, and try two remedies. One
puts dropout only after the last normalisation. The other keeps the trained network, and measures
the variances again with dropout off. All share one untuned recipe.
"""

# %%
import torch
from torch import nn
from torch.nn.functional import cross_entropy

from dropout_ref.torch import Dropout, set_drop_rate

images, labels = map(torch.tensor, train)
test_images, test_labels = map(torch.tensor, test)


def trained(inside, last, seed):
    torch.manual_seed(seed)
    batches = 1000 * seed + torch.randint(1000, (400, 64))
    model = nn.Sequential()
    for width in (196, 96, 96):
        model.extend(
            [nn.Linear(width, 96), Dropout(inside), nn.BatchNorm1d(96), nn.ReLU()]
        )
    model.extend([Dropout(last), nn.Linear(96, 10)])
    optimizer = torch.optim.Adam(model.parameters(), fused=True)
    for step, rows in enumerate(batches):
        optimizer.param_groups[0]["lr"] = 0.01 * (1 - step / 400)
        optimizer.zero_grad()
        cross_entropy(model(images[rows]), labels[rows]).backward()
        optimizer.step()
    return model


@torch.no_grad()
def score(model):
    """Test error (%), loss, and the shift at the last normalisation."""
    logits = model.eval()(test_images)
    error = 100 * (logits.argmax(dim=1) != test_labels).float().mean()
    variance = model[:10](test_images).var(dim=0) / model[10].running_var
    return [
        error.item(),
        cross_entropy(logits, test_labels).item(),
        variance.nanmedian().item(),
    ]


found = {}
for seed in range(5):
    before = trained(0.5, 0, seed)
    scores = {
        "No dropout": score(trained(0, 0, seed)),
        "Dropout before each": score(before),
    }
    set_drop_rate(before, 0)
    torch.optim.swa_utils.update_bn([images[1000 * seed :][:1000]], before)
    scores["The same, measured again"] = score(before)
    scores["Dropout after the last"] = score(trained(0, 0.5, seed))
    for name, values in scores.items():
        found.setdefault(name, []).append(values)

# %% tags=["finding"]
table(
    ["", "Test error (%)", "Test loss", "Variance ÷ remembered"],
    [
        [name, *(f"{dr.estimate(v):.2f}" for v in np.transpose(runs))]
        for name, runs in found.items()
    ],
)
plain, shifted, measured, after = (np.transpose(runs) for runs in found.values())
harm, regained, moved = (
    dr.paired_difference(a[0], b[0])
    for a, b in [(shifted, plain), (shifted, measured), (shifted, after)]
)
assert shifted[2].max() < 0.75 and measured[2].min() > 0.8
assert measured[1].mean() > shifted[1].mean()
assert harm.low > 0 and moved.low > 0.3 and regained.mean < harm.mean / 2
say(f"""
The shift is plain to see in the last column, and the network that has it is {harm:.1f} points worse
than the control. Replacing the three dropout layers by one after the last normalisation removes
both, and saves {moved:.1f}. But measuring again removes the shift and regains only {regained:.1f}
points, and its loss goes up. So in this shallow network the shift is real, and is not the main
cause of the harm.
""")

# %% [markdown]
r"""
In a deep network it can be far worse. Li and colleagues report a DenseNet that falls from 77% to
69% accuracy on CIFAR-100 when dropout at rate 0.5 is put in every bottleneck. The safe habit is to
drop only after the last batch normalisation. Layer normalisation remembers nothing, and so has no
such shift.

## Summary

- Dropout harms a network that has no capacity to spare, whether because it is narrow or because it
  has much to learn. The sign is a high training error, measured with dropout off.
- In regression it shrinks the predictions, most of all when the last hidden layer is narrow.
- Before batch normalisation it makes the remembered variances wrong. Put it after the last such layer.

## Exercises

!!! question "1. Undo the shrinkage"
    A regression was trained with one layer of $N$ identical units, at rate $p$. Its predictions are
    too small. Without retraining, how would you mend them? Would averaging over masks do it?
"""

# %% [markdown] tags=["solution"]
r"""
Divide by $a$, or in practice fit a slope and an intercept on held-out data. Averaging over masks
does nothing, for the output is linear in the mask, and its mean is the prediction that we already
have. The bias is in the weights.
"""

# %% tags=["solution"]
net = lines.network(10)  # trained at rate 0.5
scaled = net.predict(x[::50])
assert np.allclose(dr.exact_average(net, x[::50]).arithmetic, scaled, atol=1e-4)
mended = np.polyval(np.polyfit(scaled[:, 0], x[::50, 0], 1), predictions[10])
assert abs(np.polyfit(x[:, 0], mended, 1)[0] - 1) < 0.01

# %% [markdown]
r"""
!!! question "2. The shift after a ReLU"
    A ReLU of a standard normal variable has mean $1/\sqrt{2\pi}$ and mean square ½. By what factor
    does dropout at rate 0.5 raise its variance?
"""

# %% [markdown] tags=["solution"]
r"""
Its variance is $v = \frac12 - \frac1{2\pi} \approx 0.341$. Equation 10.2 adds ½, so the factor is
2.47. A mean away from zero makes the shift worse.
"""

# %% tags=["solution", "browser"]
active = np.maximum(h, 0)
factor = dr.dropout(active, 0.5, training=True, rng=rng).var() / active.var()
assert abs(factor - 2.47) < 0.05

# %% [markdown]
r"""
!!! question "3. A layer in between"
    Put a linear layer between the dropout and the normalisation, with all $N$ weights equal. Let
    its inputs have mean 0, variance 1 and correlation $\rho$. Find the shift. When is it small?
"""

# %% [markdown] tags=["solution"]
r"""
The sum has variance $N + N(N - 1)\rho$, and dropout adds $Np/q$. The factor is
$1 + \dfrac{p/q}{1 + (N - 1)\rho}$. It is near 1 for a wide layer whose units back each other up,
and no better than before if they are unrelated.
"""

# %% tags=["solution", "browser"]
for rho in (0, 0.3):
    common, own = rng.normal(size=(10_000, 1)), rng.normal(size=(10_000, 50))
    x = np.sqrt(rho) * common + np.sqrt(1 - rho) * own
    noisy = dr.dropout(x, 0.5, training=True, rng=rng)
    factor = noisy.sum(axis=1).var() / x.sum(axis=1).var()
    assert np.isclose(factor, 1 + 1 / (1 + 49 * rho), rtol=0.05)
