# %% [markdown]
r"""
# Tuning

What rate should you use, and where? One source says 0.5, another 0.1, and each is right for some
network. This lesson measures how the best rate depends on the network and the data, and how much it
matters to hit it exactly. It ends with a short recipe, and code that applies it to your own problem.

You need [lesson 1](overfitting.py), in particular its
[three sets of data](overfitting.py#three-sets-of-data). We borrow two results from lesson 3, which
you can take on trust.

## What to expect

[Lesson 3](theory.py#linear-regression) showed that, in linear regression, dropout is a penalty of
strength $p/q$. A penalty buys lower variance with higher bias, so the error should first fall with
the rate and then rise.

We can say more with one line of arithmetic. Let a unit average $N$ inputs that all equal 1. By
[equation 3.2](theory.py#the-noise) its sum has mean 1 and variance $p/(qN)$. With 16 inputs, a rate
of 0.2 gives a variance of $1/64$. With 256 inputs it takes a rate of 0.8 to give as much. So a
wider layer should want a higher rate. More data leaves this mask noise alone. But it lowers the
other variance, that of equation 1.1, which leaves less to cure, so it should want a lower rate.
"""

# %% tags=["browser"]
import numpy as np

import dropout_ref as dr

rng = np.random.default_rng(0)
for units, p in [(16, 0.2), (256, 0.2), (256, 0.8)]:
    noisy = dr.dropout(np.ones((4000, units)), p, training=True, rng=rng)
    sums = noisy.mean(axis=1)
    print(f"{units:3} inputs, rate {p}: variance 1/{1 / sums.var():.0f}")
    assert np.isclose(sums.var(), p / (1 - p) / units, rtol=0.1)

# %% [markdown]
r"""
To test these guesses we train networks with two hidden layers, for 800 steps of Adam at one fixed
learning rate. This function trains every combination of the settings that it is given, with five
paired seeds each, and returns their errors.
"""

# %% tags=["recorded"]
import numpy as np

from dropout_ref import datasets
from dropout_ref.torch import Stack, grid

train, validation, test = datasets.mnist(side=14)
rates = [0, 0.1, 0.2, 0.35, 0.5, 0.7]


def own_rows(members, size):
    draws = (np.random.default_rng(m.seed).permutation(8000) for m in members)
    return [order[:size] for order in draws]


def errors(width, size, **settings):
    """Validation and test error (%), each of shape (combinations, seeds)."""
    members = grid(**settings, seed=range(5))
    stack = Stack([196, width, width, 10], members)
    stack.fit(*train, steps=800, rows=own_rows(members, size))
    return [
        100 * stack.evaluate(*data).error.reshape(-1, 5)
        for data in (validation, test)
    ]


# %% [markdown]
r"""
## Width

We start with 1,000 training images and three widths. Both hidden layers have the same rate, the
inputs are left alone, and rate 0 is the control.
"""

# %%
by_width = {width: errors(width, 1000, drop_rate=rates) for width in (16, 96, 256)}

# %% tags=["plot"]
from dropout_ref.notebook import recorded, say, show, table
from dropout_ref.plotting import (
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    PURPLE,
    band,
    dots,
    panel,
)


def rate_curves(results, label, alt):
    ax = panel(
        alt, size=(4.6, 3.1), xlabel="Drop rate of the hidden layers", ylim=(-2, 3)
    )
    ax.set_ylabel("Change in validation error (points)")
    ax.axhline(0, color=GREY, linewidth=1)
    for (key, (held_out, _)), color, marker in zip(
        results.items(), [PURPLE, GREEN, BLUE], "s^o"
    ):
        band(
            ax,
            rates,
            held_out - held_out[0],
            color=color,
            marker=marker,
            label=label.format(key),
        )
    ax.legend(
        loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3, columnspacing=1
    )


def report(results, heading):
    """Choose each rate on validation data, and tabulate it on test data."""
    best = {
        key: held_out.mean(axis=1).argmin()
        for key, (held_out, _) in results.items()
    }
    saved = {
        key: dr.paired_difference(r[1][0], r[1][best[key]])
        for key, r in results.items()
    }
    lines = [
        [
            f"{key:,}",
            f"{dr.estimate(r[1][0]):.1f}",
            rates[best[key]],
            f"{saved[key]:+.2f}" if best[key] else "–",
        ]
        for key, r in results.items()
    ]
    table(
        [heading, "Control's test error (%)", "Rate chosen", "Test error saved"],
        lines,
    )
    return {key: rates[i] for key, i in best.items()}, saved


rate_curves(
    by_width,
    "{} units",
    "Change in error against rate. For 16 units it climbs at once. For 96 it dips slightly and "
    "then climbs. For 256 it dips further, and stays below zero at every rate.",
)
show("""The wider the network, the more dropout it can use. Below zero, dropout beats the control with
the same seed. Bands are 95% intervals, and the narrow network's curve leaves the top of the plot.""")

# %% tags=["finding"]
chosen, saved = report(by_width, "Width")
narrow, wide = by_width[16][1], by_width[256][1]
harm = dr.paired_difference(narrow[rates.index(0.5)], narrow[0])
at_most = [(tested[-1] - tested[0]).mean() for _, tested in by_width.values()]
assert abs(chosen[256] - chosen[96]) < 0.35
assert chosen[16] <= 0.1 < chosen[256] and (np.diff(at_most) < -0.5).all()
assert harm.low > 3 and saved[256].low > 0.3
assert wide[0].mean() < by_width[96][1][0].mean() < narrow[0].mean()
say(f"""
The customary rate of 0.5 adds {harm:.0f} points of test error to the narrow network, which has no
units to spare. The wide one gains {saved[256].mean:.1f} points at rate {chosen[256]}. Between
96 and 256 units the best rate moves little; what width buys is tolerance of high rates. Notice too
that the widest network is the best of the three even without dropout. More weights did not mean
worse generalisation.
""")

# %% [markdown]
r"""
### A rate for each layer

Does the same hold within one network? We give it a wide layer and a narrow one, and drop from one
at a time.
"""

# %%
members = grid(drop_rate=[(0, 0), (0.5, 0), (0, 0.5)], seed=range(5))
uneven = {}
for widths in [(128, 12), (12, 128)]:
    stack = Stack([196, *widths, 10], members)
    stack.fit(*train, steps=800, rows=own_rows(members, 1000))
    uneven[widths] = 100 * stack.evaluate(*test).error.reshape(3, 5)

# %% tags=["finding"]
lines = []
for widths, runs in uneven.items():
    narrow, wide = (runs[1:] - runs[0])[np.argsort(widths)]
    assert dr.paired_difference(narrow, wide).low > 0
    lines.append(
        [
            "{}, then {}".format(*widths),
            *(f"{dr.estimate(r):+.1f}" for r in (wide, narrow)),
        ]
    )
table(
    ["Change in test error", "Rate 0.5 on the wide layer", "On the narrow layer"],
    lines,
)
say("Whichever comes first, the wide layer bears the high rate better.")

# %% [markdown]
r"""
## Amount of data

Now we vary the number of training images too. Four widths, three amounts of data, six rates and five
seeds make 360 networks, so we train them once and store a row for each. The text follows width 96,
and the sliders below show the others.
"""


# %% tags=["recorded"]
def as_rows(width, size, **settings):
    found = np.reshape(errors(width, size, **settings), (2, -1))
    for m, held_out, tested in zip(grid(**settings, seed=range(5)), *found):
        run = dict(width=width, images=size, seed=m.seed)
        run |= dict(drop_rate=m.drop_rate, input_drop_rate=m.input_drop_rate)
        yield run | dict(validation=held_out, test=tested)


def record_sizes():
    for width in (16, 40, 96, 256):
        for size in (200, 1000, 8000):
            yield from as_rows(width, size, drop_rate=rates)


# %%
def from_rows(rows):
    """Undo as_rows: validation and test error, as `errors` returns them."""
    return rows[["validation", "test"]].to_numpy().T.reshape(2, -1, 5)


groups = recorded("sizes").groupby(["width", "images"])
stored = {key: from_rows(rows) for key, rows in groups}
by_size = {size: stored[96, size] for size in (200, 1000, 8000)}

# The three widths that we trained above are among them, and should agree.
for width, fresh in by_width.items():
    assert abs((stored[width, 1000] - fresh).mean(axis=2)).max() < 0.5

# %% tags=["plot"]
from dropout_ref import movable

rate_curves(
    by_size,
    "{:,} images",
    "Change in error against rate. With 200 or 1,000 images it dips below zero at moderate rates. "
    "With 8,000 it only rises.",
)


def frame(width, size):
    held_out, _ = stored[width, size]
    changes = [dr.paired_difference(runs, held_out[0]) for runs in held_out]
    mean, margin = np.transpose([(c.mean, c.margin) for c in changes])
    best = mean.argmin()
    chart = movable.chart(
        ("Drop rate", 0, 0.7),
        ("Change in error (points)", -4, 8),
        movable.layer("line", rates, mean, "blue", margin=margin),
        movable.layer(
            "dots", [rates[best]], mean[[best]], "orange", "the best rate"
        ),
    )
    text = f"Without dropout, the validation error is {held_out[0].mean():.1f}%. "
    saves = (
        f"Rate {rates[best]} changes it by {changes[best]:+.1f} points.".replace(
            "-", "−"
        )
    )
    return text + (saves if best else "Every rate makes it worse."), [chart]


sliders = {"Width": [16, 40, 96, 256], "Training images": list(by_size)}
show(
    """With 8,000 images and the same number of steps, dropout has little left to cure. Bands are 95%
intervals. Recorded.""",
    movable.figure(frame, sliders, [96, 1000]),
)

# %% tags=["finding"]
chosen, saved = report(by_size, "Images")
few, many = by_size[1000][1], by_size[8000][1]
harm = dr.paired_difference(many[rates.index(0.5)], many[0])
from_data = dr.paired_difference(few[0], many[0])
assert saved[1000].low > 0 and chosen[8000] <= 0.1 and harm.low > 0.5
assert from_data.low > 2 * saved[1000].mean
assert saved[200].low < saved[1000].mean
say(f"""
With 8,000 images, a rate of 0.5 costs {harm:.1f} points. Our 800 steps pass through that many
images only six times, which is too few to overfit badly; with longer training the answer could
change. At the other end, 200 images gain {saved[200]:.1f} points, not clearly more than 1,000 do,
so our guess that less data always wants more dropout is not borne out.

The larger lesson is in the second column. Going from 1,000 images to 8,000 saves
{from_data.mean:.1f} points, where the best rate saved {saved[1000].mean:.1f}.
""")

# %% [markdown]
r"""
## Where to put it

Next we apply a rate of 0.3 in one place at a time, with 96 units and 1,000 images. We also try it on
the logits, which is the one place that everybody advises against.
"""

# %%
import torch
from torch.nn.functional import cross_entropy

places = {
    "nowhere (control)": dict(drop_rate=0),
    "inputs": dict(input_drop_rate=0.3),
    "first hidden": dict(drop_rate=[(0.3, 0)]),  # one setting: a rate per layer
    "last hidden": dict(drop_rate=[(0, 0.3)]),
    "both hidden": dict(drop_rate=0.3),
}
by_place = {name: np.squeeze(errors(96, 1000, **s)) for name, s in places.items()}

torch.manual_seed(0)
stack = Stack([196, 96, 96, 10], grid(seed=range(5)))
rows = own_rows(stack.members, 1000)
for batch in stack.batches(*train, steps=800, rows=rows):
    logits = dr.dropout(stack.forward(batch.x), 0.3, training=True)
    losses = cross_entropy(logits.transpose(1, 2), batch.y, reduction="none")
    stack.step(losses.mean(dim=1), batch.decay)
by_place["logits"] = [100 * stack.evaluate(*d).error for d in (validation, test)]

# %% tags=["plot"]
control = by_place.pop("nowhere (control)")
changes = {name: runs - control for name, runs in by_place.items()}
held_out = {name: runs[0] for name, runs in changes.items()}
assert all(runs.mean() < 0 for runs in held_out.values())
assert min(held_out, key=lambda name: held_out[name].mean()) == "inputs"
ax = panel(
    "Change in validation error for dropout in five places. Dropping inputs helps most. The "
    "other four help by a smaller and similar amount.",
    size=(4.6, 2.8),
    xlabel="Change in validation error (points)",
)
ax.axvline(0, color=ORANGE, linestyle="--", linewidth=1)
dots(ax, list(held_out), list(held_out.values()))
show("""On average every placement beats the control (dashed). The inputs lead, but 2,000
validation images are too few to be sure of the order. Small dots are
seeds, and bars are 95% intervals.""")

# %% tags=["finding"]
change = {name: dr.estimate(runs[1]) for name, runs in changes.items()}
assert change["inputs"].high < -0.5 and change["both hidden"].high < 0
assert (
    dr.paired_difference(changes["inputs"][1], changes["both hidden"][1]).high < 0
)
assert change["logits"].high < 0
say(f"""
The larger test set is clearer. Dropping inputs changes its error by {change["inputs"]:+.1f} points, and
dropping from both hidden layers by {change["both hidden"]:+.1f}. The surprise is that dropping
logits helps as well, with {change["logits"]:+.1f}.
""")

# %% [markdown]
r"""
With hindsight, [equation 3.5](theory.py#logistic-regression) allows for it: noise on a logit adds a
penalty, wherever the noise came from. But picking a class needs only the largest logit, and other
outputs are less forgiving. A dropped *probability* makes the cross-entropy infinite. A regression
output $z$ that is dropped in training has expected loss $(y - z)^2 + \frac pq z^2$, which is least
at $z = qy$, so every prediction comes out too small. The advice to leave outputs alone is sound as a
default.

Should dropout come before the activation or after it? For a ReLU it makes no difference, since
$\max(0, \xi z) = \xi \max(0, z)$ for the noise $\xi = m/q$, which is never negative. For other
activations, put it after. A sigmoid would turn a dropped 0 into 0.5.

### Inputs and hidden units together

The two rates need not be equal, and they interact. So we try a grid.
"""

# %% tags=["recorded"]
input_rates, hidden_rates = [0, 0.1, 0.2, 0.35, 0.5], [0, 0.2, 0.5]


def record_inputs():
    return as_rows(96, 1000, drop_rate=hidden_rates, input_drop_rate=input_rates)


# %%
on_validation, on_test = from_rows(recorded("inputs"))

# %% tags=["plot"]
ax = panel(
    "Change in error against the input rate, for three hidden rates. The curves for 0 and 0.2 "
    "are shallow valleys. The curve for 0.5 rises from the start.",
    size=(4.6, 3.1),
    xlabel="Drop rate of the inputs",
    ylabel="Change in validation error (points)",
)
ax.axhline(0, color=GREY, linewidth=1)
changes = (on_validation - on_validation[0]).reshape(3, 5, 5)
for p, runs, color, marker in zip(
    hidden_rates, changes, [PURPLE, GREEN, BLUE], "s^o"
):
    band(
        ax, input_rates, runs, color=color, marker=marker, label=f"hidden rate {p}"
    )
ax.legend(loc="upper left")
show("""The two kinds of noise draw on one budget: with more of one, the network wants less of the
other. Bands are 95% intervals. Recorded.""")

# %% tags=["finding"]
best = on_validation.mean(axis=1).argmin()
hidden_rate, input_rate = hidden_rates[best // 5], input_rates[best % 5]
gain = dr.paired_difference(on_test[0], on_test[best])
excess = dr.paired_difference(on_test[-1], on_test[0])
assert 0.1 <= input_rate <= 0.35 and hidden_rate < 0.5
assert gain.low > 0.5 and excess.low > 0
assert changes[2].mean(axis=1).argmin() < changes[0].mean(axis=1).argmin()
lowest = changes.mean(axis=2).argmin(axis=1)
assert 0 < lowest[0] < 4 and 0 < lowest[1] < 4 and lowest[2] == 0
say(f"""
Validation picks {input_rate} for the inputs and {hidden_rate} for the hidden units, which saves
{gain:.1f} points on the test set. A rate of 0.5 in both places is {excess:.1f} points worse than
no dropout at all.
""")

# %% [markdown]
r"""
Input dropout suits these images, because a missing pixel can be guessed from its neighbours. Do not
assume the same of a table in which one column holds the answer.

## How flat is the optimum?

Return to the wide network. Before searching more finely, ask whether the rates that we have can be
told apart.
"""

# %% tags=["finding"]
held_out, tested = by_width[256]
best = held_out.mean(axis=1).argmin()
table(
    ["Rate", "Validation error (%)", "Above the best, paired"],
    [
        [
            p,
            f"{dr.estimate(runs):.2f}",
            "best"
            if i == best
            else f"{dr.paired_difference(runs, held_out[best]):+.2f}",
        ]
        for i, (p, runs) in enumerate(zip(rates, held_out))
    ],
)
plateau = np.ptp(tested[2:5].mean(axis=1))
luck = tested[2:5].std(axis=1, ddof=1).mean()
step_down = tested[0].mean() - tested[2:5].mean()
runner_up = held_out[held_out.mean(axis=1).argsort()[1]]
assert dr.paired_difference(runner_up, held_out[best]).low < 0
assert plateau < 0.5 * step_down and plateau < 2 * luck
say(f"""
On validation data the two leading rates cannot be told apart, and their neighbours are only a
little worse. The test set confirms it: every rate from 0.2 to 0.5 lands within {plateau:.2f} points
of the others, while the step down from no dropout is {step_down:.2f}. Changing only the seed, and
with it the training images, moves a result by about {luck:.2f} (one standard deviation). Finding
the right region matters. The second decimal place of the rate does not.
""")

# %% [markdown]
r"""
## A recipe

1. Train without dropout first. Compare training and validation scores, both with dropout off. If
   they are close, you are not overfitting, and dropout is unlikely to help.
2. Put dropout after each hidden activation. Try 0, 0.1, 0.2, 0.35 and 0.5, and go higher only for
   wide layers.
3. If the inputs are redundant, try 0.1 to 0.3 there too, and look again at the hidden rate.
4. Compare on validation data over several paired seeds. Stop when the differences are smaller than
   their intervals.
5. If the best rate is the highest that you tried, try higher. If dropout leaves the training error
   high, try a wider network or a longer run before you give up on it.
6. Score the final choice once, on test data.

The guide in appendix A of [@srivastava2014] agrees on the range: 0.2 to 0.5 for hidden units and
about 0.2 for real-valued inputs. It also advises widening each layer by $1/q$.

## Your own data

A small data set cannot spare many rows for validation. **Cross-validation** cuts it into $k$ folds,
and trains $k$ times, each time holding out a different fold. Every row is then used for validation
once, and we average the $k$ scores.

[`sweep`][dropout_ref.torch.sweep] does this for a list of rates. It takes arrays, tensors or data
frames, with numbers or text as labels, and standardises the features using the training rows alone.
Our stand-in for your data is the diabetes table that comes with scikit-learn: 442 patients, ten
measurements each, and a score for how far the disease progressed in a year. Only the drop rate is
tuned.
"""

# %%
from sklearn.datasets import load_diabetes
from sklearn.model_selection import train_test_split

from dropout_ref.torch import sweep

x, y = load_diabetes(return_X_y=True, as_frame=True)  # put your data here
x, x_test, y, y_test = train_test_split(x, y, random_state=0)

recipe = dict(task="regression", hidden=(64, 64), steps=500, progress=False)
result = sweep(x, y, drop_rates=[0, 0.1, 0.2, 0.35, 0.5, 0.7], folds=5, **recipe)
print(result)

# %% tags=["plot"]
result.plot(
    panel(
        "Training error rises steadily with the rate. Validation error falls, "
        "flattens and rises."
    )
)
result.plot_history(
    panel(
        "Without dropout, validation error rises as training goes on. At "
        "moderate rates it stays level."
    )
)
assert (np.diff(result.train.error.mean(axis=1)) > 0).all()
assert (
    dr.paired_difference(
        result.history.error[-1, 0], result.history.error[0, 0]
    ).low
    > 0
)
show("""`result.plot()` and `result.plot_history()`. The gap between training and validation closes as
the rate rises, but the best rate comes well before it has closed. Without dropout, longer training
only does harm.""")

# %% [markdown]
r"""
The last step is to train on all of those rows, and score the winner and the control on the test
rows. Passing them as the held-out set does that. We choose nothing from this result.
"""

# %%
final = sweep(x, y, [0, result.best_rate], validation=(x_test, y_test), **recipe)
without, with_dropout = final.validation.error

# %% tags=["finding"]
from sklearn.linear_model import LinearRegression

gain = dr.paired_difference(without, with_dropout)
linear = np.sqrt(
    np.mean((LinearRegression().fit(x, y).predict(x_test) - y_test) ** 2)
)
assert gain.low > 1 and linear < with_dropout.mean() + 1
say(f"""
At rate {result.best_rate} the test error is {with_dropout.mean():.1f}, against {without.mean():.1f}
without dropout: a gain of {gain:.1f}. To keep that in proportion, plain linear regression scores
{linear:.1f}. Dropout has rescued a network that was too large for the problem. It has not made a
network the right tool.
""")

# %% [markdown]
r"""
## Your own model

`sweep` trains only its own networks. For any other model, write a function from settings to a
validation score, and hand it to a search library such as [Optuna](https://optuna.org). Here is a
small PyTorch model with two rates.
"""

# %%
from torch import nn

from dropout_ref.torch import Dropout

images, labels = (torch.tensor(a[:1000]) for a in train)


def train_and_score(data, seed, learning_rate, input_rate=0, hidden_rate=0):
    torch.manual_seed(seed)
    model = nn.Sequential(
        Dropout(input_rate),
        nn.Linear(196, 128),
        nn.GELU(),
        Dropout(hidden_rate),
        nn.Linear(128, 10),
    )
    optimizer = torch.optim.Adam(model.parameters(), learning_rate, fused=True)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, 500)
    for rows in torch.randint(1000, (500, 64)):  # drawn before any mask
        optimizer.zero_grad()
        cross_entropy(model(images[rows]), labels[rows]).backward()
        optimizer.step()
        schedule.step()
    with torch.no_grad():
        guesses = model.eval()(torch.tensor(data.x)).argmax(dim=1)
    return 100 * np.mean(guesses.numpy() != data.y)


# %% [markdown]
r"""
The best learning rate can change with the drop rate, so we search for them together. The control
gets a search of the same length for its learning rate alone. As a third contender, we skip the search
and add the two rates that our grid chose above to the control's settings.
"""

# %%
import warnings

# Optuna would suggest installing a notebook progress bar.
warnings.filterwarnings("ignore", "IProgress")
import optuna

optuna.logging.set_verbosity(optuna.logging.WARNING)


def search(with_dropout):
    def objective(trial):
        trial.suggest_float("learning_rate", 1e-3, 1e-1, log=True)
        if with_dropout:
            trial.suggest_float("input_rate", 0, 0.5)
            trial.suggest_float("hidden_rate", 0, 0.7)
        return train_and_score(validation, seed=0, **trial.params)

    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=0))
    study.optimize(objective, n_trials=15)
    return study.best_params


contenders = {"No dropout": search(False), "Rates from the search": search(True)}
contenders["Rates from our grid"] = dict(
    contenders["No dropout"], input_rate=input_rate, hidden_rate=hidden_rate
)

# A winner was partly lucky, so judge it with new seeds and new data.
tested = {
    name: [train_and_score(test, seed, **settings) for seed in range(1, 6)]
    for name, settings in contenders.items()
}

# %% tags=["finding"]
table(
    ["", "Learning rate", "Input rate", "Hidden rate", "Test error (%)"],
    [
        [
            name,
            f"{settings['learning_rate']:.3f}",
            f"{settings.get('input_rate', 0):.2f}",
            f"{settings.get('hidden_rate', 0):.2f}",
            f"{dr.estimate(tested[name]):.1f}",
        ]
        for name, settings in contenders.items()
    ],
)
plain, searched, borrowed = tested.values()
by_search, by_grid = (
    dr.paired_difference(plain, runs) for runs in (searched, borrowed)
)
doubt = ", which cannot be told from zero" if by_search.low <= 0 else ""
assert by_grid.low > 0 and by_search.mean < by_grid.mean + 0.3
say(f"""
The search gains {by_search:.1f} points over the control{doubt}. The borrowed rates gain
{by_grid:.1f}. So the automatic search did not improve on our coarse grid. Fifteen trials, each
judged on one seed, are few for three settings. For real work, give it many more, and hand it a
sensible first trial with `study.enqueue_trial`.
""")

# %% [markdown]
r"""
## Summary

- Wide networks that overfit can use the most dropout. Narrow networks, and short runs on ample
  data, may want none. Always include rate 0.
- Drop after the hidden activations, and from the inputs if they are redundant. Leave the outputs
  alone.
- The optimum is broad. A coarse grid with paired seeds tells you more than a fine one without.

## Exercises

!!! question "1. An even grid"
    The rates 0.1, 0.3, 0.5, 0.7 and 0.9 look evenly spaced. Are their strengths $p/q$? Find five
    rates from 0.1 to 0.64 that double in strength each time.
"""

# %% [markdown] tags=["solution"]
r"""
No: the strengths are about 0.11, 0.43, 1, 2.3 and 9. Solving $s = p/q$ gives $p = s/(1 + s)$, so
doubling from $1/9$ gives 0.1, 0.18, 0.31, 0.47 and 0.64. That is close to this lesson's grid.
"""

# %% tags=["solution", "browser"]
strengths = 2.0 ** np.arange(5) / 9
assert np.allclose(
    strengths / (1 + strengths), [0.1, 0.18, 0.31, 0.47, 0.64], atol=0.005
)

# %% [markdown]
r"""
!!! question "2. Before or after?"
    With one fixed mask, compare dropout before and after a ReLU, and then before and after $\tanh$.
    Since $\tanh 0 = 0$, you might expect the order not to matter there either.
"""

# %% [markdown] tags=["solution"]
r"""
The zeros agree but the survivors do not, because $\tanh(z/q)$ is not $\tanh(z)/q$. Placed before
$\tanh$, dropout no longer preserves the mean output, and so breaks test-time scaling.
"""

# %% tags=["solution", "browser"]
z = rng.normal(size=100)
options = dict(drop_rate=0.3, training=True, mask=dr.draw_mask(z, 0.3, rng=rng))
for f, commutes in [(lambda z: np.maximum(z, 0), True), (np.tanh, False)]:
    before, after = f(dr.dropout(z, **options)), dr.dropout(f(z), **options)
    assert np.allclose(before, after) == commutes

# %% [markdown]
r"""
!!! question "3. Which score?"
    Run `sweep` on scikit-learn's breast cancer table, with text labels and rates up to 0.7. Does
    dropout improve the error? Does it improve the loss?
"""

# %% [markdown] tags=["solution"]
r"""
The error hardly responds, since few patients are hard to classify. The loss does improve: without
dropout the network makes its few mistakes with great confidence. Tune for the score that you will
use, which `metric="loss"` selects here.
"""

# %% tags=["solution"]
from sklearn.datasets import load_breast_cancer

frame, target = load_breast_cancer(return_X_y=True, as_frame=True)
diagnosis = target.map({0: "malignant", 1: "benign"})
recipe = dict(folds=5, hidden=(64, 64), steps=400, progress=False)
cancer = sweep(frame, diagnosis, [0, 0.2, 0.5, 0.7], metric="loss", **recipe)
print(cancer)
assert np.ptp(cancer.validation.error.mean(axis=1)) < 0.006
assert cancer.best_rate > 0 and cancer.differences[0].low > 0

# %% [markdown]
r"""
!!! question "4. What pairing buys"
    Two methods are each run with five seeds. A seed's luck has variance $a$ and affects both alike,
    and each run has further independent noise of variance $b$. Find the variance of the difference
    of the two means, with shared seeds and with separate ones.
"""

# %% [markdown] tags=["solution"]
r"""
With shared seeds the luck cancels, leaving $2b/5$. With separate seeds it is $2(a + b)/5$. If
$a = 3b$, it takes 20 unpaired seeds to match five paired ones.
"""

# %% tags=["solution", "browser"]
luck = rng.normal(0, np.sqrt(3), (2, 20_000, 5))
noise = rng.normal(0, 1, (2, 20_000, 5))
paired = (luck[0] + noise[0]) - (luck[0] + noise[1])
unpaired = (luck[0] + noise[0]) - (luck[1] + noise[1])
assert np.isclose(paired.mean(axis=1).var(), 2 / 5, rtol=0.05)
assert np.isclose(unpaired.mean(axis=1).var(), 8 / 5, rtol=0.05)
