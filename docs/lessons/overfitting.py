# %% [markdown]
r"""
# Overfitting, and what dropout does

A network can label every one of its training images correctly and still misread one new digit in
ten. Why does that happen, and why should switching off parts of the network at random help?

By the end you will be able to recognise overfitting, split an error into bias and variance, say
what dropout does at each training step, and run an experiment that shows whether it helped. You
need to know what a mean and a variance are, and roughly how gradient descent trains a network.

## Fitting is not the goal

We have $n$ examples $(x_i, y_i)$, a model $f$, and a loss $\ell$ that measures how wrong a
prediction is. Training lowers the average loss on the examples we have. What we care about is the
average loss on examples that we have yet to meet:

$$
\begin{aligned}
\text{training loss} &= \frac1n \sum_{i=1}^n \ell\big(f(x_i), y_i\big), \\
\text{true loss} &= \mathbb E\, \ell\big(f(x), y\big).
\end{aligned}
$$

The expectation $\mathbb E$ is over fresh examples from the same source. A model **generalises**
when its true loss is low. The training loss is a poor guide to that, because the model was chosen
to make exactly that number small.

The smallest example is a curve through noisy points. We take 20 points on a sine wave, add noise,
and fit polynomials. Then we score each polynomial on new measurements at the same places.
"""

# %% tags=["browser"]
import numpy as np
from numpy.polynomial import Legendre

rng = np.random.default_rng(0)
x = np.linspace(-1, 1, 20)
truth, sigma = np.sin(np.pi * x), 0.3
y = truth + rng.normal(0, sigma, 20)
fresh = truth + rng.normal(0, sigma, (1000, 20))

curves = {degree: Legendre.fit(x, y, degree) for degree in (1, 4, 16)}
seen = {d: np.mean((curve(x) - y) ** 2) for d, curve in curves.items()}
unseen = {d: np.mean((curve(x) - fresh) ** 2) for d, curve in curves.items()}
for d in curves:
    print(f"degree {d:2}: training loss {seen[d]:.3f}, true {unseen[d]:.3f}")

# %% tags=["plot"]
from dropout_ref.notebook import say, show, table
from dropout_ref.plotting import (
    BLUE,
    GREEN,
    GREY,
    INK,
    ORANGE,
    band,
    digits,
    panel,
)

assert seen[1] > seen[4] > seen[16] and unseen[4] < min(unseen[1], unseen[16])
dense = np.linspace(-1, 1, 400)
shapes = [
    "a line that misses the bends",
    "a curve near the wave",
    "a curve that chases each point",
]
for (degree, curve), shape in zip(curves.items(), shapes):
    ax = panel(
        f"Noisy points on a sine wave, fitted by {shape}.", size=(2.35, 2.3)
    )
    ax.set(title=f"Degree {degree}", xlabel="$x$", ylabel="$y$", ylim=(-2, 2))
    ax.plot(dense, np.sin(np.pi * dense), "--", color=GREY, linewidth=1.2)
    ax.plot(dense, curve(dense), color=BLUE)
    ax.plot(x, y, ".", color=INK)
show("""The most flexible curve comes closest to the points, but not to the dashed wave that
made them.""")

# %% [markdown]
r"""
The line **underfits**: it cannot bend, so it does badly on old and new points alike. Degree 16
**overfits**: it spends its freedom on the noise in these 20 points, and the noise in the next 20
is different. Judged by training loss we would pick degree 16, expect almost no error, and be
wrong on both counts. That is why overfitting matters. It makes the model worse while making the
number in front of you look better.

## Bias and variance

Imagine drawing a new training set and fitting again, many times. At a fixed input, the prediction
$f$ is then a random quantity. Call its mean $\bar f$. A new measurement there is
$y = \mu + \varepsilon$, where $\mu$ is the truth and $\varepsilon$ is noise with mean 0 and variance
$\sigma^2$. Split the error into three steps:

$$
f - y = (f - \bar f) + (\bar f - \mu) - \varepsilon .
$$

Now square it and average. The middle bracket is a constant. The other two terms have mean zero,
and they are independent, because the new noise played no part in training. So all three cross
terms average to zero, and what remains is

$$
\begin{aligned}
\mathbb E\,(f - y)^2 = {} & (\bar f - \mu)^2 && \text{bias}^2 \\
& + \mathbb E\,(f - \bar f)^2 && \text{variance} \\
& + \sigma^2 && \text{noise.}
\end{aligned} \tag{1.1}
$$

**Bias** is the error that the model makes whichever training set it gets. **Variance** is how much
it changes from one training set to the next. **Noise** is beyond any model. For instance, if the
truth is 5 and two equally likely training sets lead to predictions of 2 and 6, then $\bar f = 4$,
the squared bias is 1 and the variance is 4. Without noise the squared errors are 9 and 1, which do
average to 5.

We made the wave, so we can draw as many training sets as we like and measure each term.
"""

# %% tags=["browser"]
training_sets = truth + rng.normal(0, sigma, (1000, 20))
degrees = np.arange(17)
bias2, variance, true_loss = np.zeros((3, len(degrees)))
for d in degrees:
    basis = np.polynomial.legendre.legvander(x, d)
    fits = (basis @ np.linalg.lstsq(basis, training_sets.T, rcond=None)[0]).T
    bias2[d] = np.mean((fits.mean(axis=0) - truth) ** 2)
    variance[d] = fits.var(axis=0).mean()
    true_loss[d] = np.mean((fits - fresh) ** 2)

# %% tags=["plot"]
assert np.allclose(true_loss, bias2 + variance + sigma**2, rtol=0.04)
assert 2 < true_loss.argmin() < 8 and (np.diff(variance) > 0).all()
ax = panel(
    "Against polynomial degree, squared bias falls to zero while variance rises in a straight "
    "line. Their sum with the noise is lowest at a small degree, and matches "
    "the measured loss.",
    size=(4.6, 3.1),
    xlabel="Degree of the polynomial",
    ylabel="Squared error",
    ylim=(0, 0.6),
)
ax.plot(degrees, bias2, "--", color=ORANGE, label="bias²")
ax.plot(degrees, variance, "-.", color=GREEN, label="variance")
ax.plot(
    degrees, bias2 + variance + sigma**2, color=BLUE, label="their sum, plus noise"
)
ax.plot(degrees, true_loss, "o", color=INK, label="measured true loss")
ax.legend()
show(f"""Flexibility trades bias for variance. The measured loss follows equation 1.1, and is
lowest at degree {true_loss.argmin()}.""")

# %% [markdown]
r"""
Underfitting is too much bias, and overfitting is too much variance. A smaller model is one cure for
variance, and more data is another. A third is to keep the large model and make it harder for
training to fit the accidents of one data set. Such methods are called **regularisers**, and dropout
is one of them.

Do not read the figure as a law that larger models always do worse. For networks it often fails:
[below](#what-causes-overfitting), eight times the width lowers the error.

## Three sets of data

With real data we do not know the truth, so we estimate the true loss on examples that training
never saw. We need two such sets, because choosing among models is a kind of fitting too.

| Set | Used for | Its score is |
|---|---|---|
| Training | Fitting the weights | Far too optimistic |
| Validation | Choosing settings, such as a learning rate | A little optimistic, for the winner |
| Test | Reporting, after every choice has been made | Fair |

Our data is MNIST, the handwritten digits of [@lecun1998]. To keep each experiment down to seconds,
the course averages the images to 14 × 14 pixels and usually trains on only 1,000 of them. A small
training set also gives us plenty of overfitting to study.
"""

# %%
from dropout_ref import datasets

train, validation, test = datasets.mnist(side=14)
print(train.x.shape, validation.x.shape, test.x.shape)

# %% tags=["plot"]
ax = panel("Thirty handwritten digits, coarse but legible.", size=(4.4, 1.4))
digits(ax, train.x[:30], columns=10)
show("The first 30 training images, as the networks see them.")

# %% [markdown]
r"""
## What dropout does

Each time the network sees a training example, **dropout** tosses a biased coin for every unit.
With probability $p$, the **drop rate**, the unit's output is replaced by zero. With probability
$q = 1 - p$ it is kept. The next example gets new tosses. At test time nothing is dropped.

![A network with four inputs, two hidden layers of six units and two outputs. Some hidden units are crossed out, and their connections are gone.](../figures/network-step-1.svg)
![The same network with a different set of hidden units crossed out.](../figures/network-step-2.svg)
![The same network with every unit and connection present.](../figures/network-whole.svg)
/// figure-caption
Each training example passes through its own thinned network. All of
them share one set of weights, and testing uses the whole.
///

Write $h_i$ for the output of unit $i$, and $m_i$ for its toss: 1 if kept and 0 if dropped. The
tosses together are the **mask**. In training, the next layer receives

$$
\tilde h_i = \frac{m_i}{q}\, h_i . \tag{1.2}
$$

A unit is present only a fraction $q$ of the time, so dividing by $q$ keeps its average
contribution at $h_i$, which is what the next layer will get at test time. With $p = 0.2$, the
survivors grow by $1/0.8 = 1.25$:
"""

# %% tags=["browser"]
import dropout_ref as dr

h = np.array([4.0, 8.0, 2.0, 6.0])
mask = [True, False, True, True]
print("training:", dr.dropout(h, drop_rate=0.2, training=True, mask=mask))
print("testing: ", dr.dropout(h, drop_rate=0.2, training=False))

# %% [markdown]
r"""
Why might this help? One way to fit the accidents of a training set is with delicate arrangements,
in which one unit's mistake is cancelled by another's. If any unit may vanish, such arrangements
keep breaking, and training should come to prefer features that are useful in many combinations.
It is a motivation and not a proof, so we will measure.

### Where it comes from

Dropout is sometimes credited to a 2014 thesis by two people. The usual sources are two papers, both
by the same five authors: Hinton, Srivastava, Krizhevsky, Sutskever and Salakhutdinov. The method
was announced in a preprint, [@hinton2012]. The long study that most people cite, [@srivastava2014],
is a journal article with another title and another first author.

## A first experiment

We train a network with two hidden layers of 256 units, which has over a hundred weights for each
of its 1,000 training images. The rates are those of the 2014 paper: 0.2 for the pixels and 0.5 for
the hidden units. Three precautions make the comparison fair. Every comparison in the course has
the first two, and says so if it lacks the third.

- **A control.** The same network is trained in the same way without dropout.
- **Paired seeds.** One run proves little, since luck in the data and the initial weights moves the
  result. We repeat with eight seeds. A seed gives both networks the same 1,000 images, starting
  weights and batch order, and we look at the difference between them.
- **Equal tuning.** Each side tries three learning rates, and keeps its best on validation data.

That makes 48 networks. A [`Stack`][dropout_ref.torch.Stack] trains them side by side with the Adam
optimiser, and `grid` lists their settings, one *member* for each combination. The factor
`batch.decay` lowers the learning rate steadily to zero.
"""

# %%
from dropout_ref.torch import Stack, grid

learning_rates, seeds = [0.003, 0.01, 0.03], range(8)
shared = dict(learning_rate=learning_rates, seed=seeds)
members = grid(**shared) + grid(input_drop_rate=0.2, drop_rate=0.5, **shared)
rows = [1000 * m.seed + np.arange(1000) for m in members]  # no overlap

stack = Stack([196, 256, 256, 10], members)
checkpoints = [10, 20, 40, 70, 100, 150, 200, 300, 400, 600, 800, 1000]
history = []
batches = stack.batches(*train, steps=1000, batch_size=64, rows=rows)
for step, batch in enumerate(batches, start=1):
    stack.step(stack.loss(batch.x, batch.y), batch.decay)
    if step in checkpoints:  # evaluate() switches dropout off
        scores = stack.evaluate(*train, rows), stack.evaluate(*validation)
        history.append(scores)

# %% [markdown]
r"""
We record two scores. The **error** is the fraction of digits misread. The **loss** is the
cross-entropy, $-\ln \pi$ averaged over the images, where $\pi$ is the probability that the network
gave to the right digit. It punishes confident mistakes most. Now each side picks its learning rate.
"""

# %%
index = np.arange(48).reshape(2, 3, 8)  # side, learning rate, seed
final_error = stack.evaluate(*validation).error[index].mean(axis=2)
choice = final_error.argmin(axis=1)
control, dropout = index[0, choice[0]], index[1, choice[1]]
print("learning rates chosen:", [learning_rates[i] for i in choice])

# %% tags=["plot"]
sides = {"no dropout": (control, ORANGE), "dropout": (dropout, BLUE)}
curves = np.array(history)  # checkpoint, data set, score, member
views = [
    (
        "Cross-entropy loss",
        1,
        1.2,
        "Without dropout the validation loss turns upward early. With it, it "
        "ends lower.",
    ),
    (
        "Error (%)",
        100,
        25,
        "Training error falls to about zero on both sides. Validation error "
        "ends lower with dropout.",
    ),
]
for score, (label, unit, top, alt) in enumerate(views):
    ax = panel(alt, xlabel="Training step", ylabel=label, ylim=(0, top))
    for name, (who, color) in sides.items():
        band(
            ax,
            checkpoints,
            unit * curves[:, 1, score, who],
            color=color,
            label=name,
        )
        band(
            ax,
            checkpoints,
            unit * curves[:, 0, score, who],
            color=color,
            linestyle="--",
        )
    ax.legend()
show("""Validation scores (solid) and training scores (dashed), all measured with dropout off.
Both sides nearly memorise their training images, but the dropout networks do better on new ones.
Bands are 95% intervals over eight seeds.""")

# %% tags=["finding"]
loss_curve = curves[:, 1, 0, control]
turn = loss_curve.mean(axis=1).argmin()
rise = dr.paired_difference(loss_curve[-1], loss_curve[turn])
memorised = 100 * curves[-1, 0, 1, control].mean()
assert memorised < 0.2 and rise.low > 0.05
say(f"""
The control is a textbook case of overfitting. Its training error ends at {memorised:.1f}%. Its
validation loss is lowest at about step {checkpoints[turn]} and then climbs by {rise.mean:.2f}, as
the network grows ever surer of answers that are sometimes wrong.
""")

# %% [markdown]
r"""
Every choice has now been made, so we can open the test set. Throughout the course, $a \pm b$ is a
mean over seeds with its 95% confidence interval: $b = t\,s/\sqrt k$ for $k$ seeds with standard
deviation $s$, where Student's $t$ is 2.78 for five seeds and 2.36 for eight. A difference whose
interval excludes zero is unlikely to be luck of the seed.
"""

# %%
loss, error = stack.evaluate(*test)
error_saved = dr.paired_difference(100 * error[control], 100 * error[dropout])
loss_saved = dr.paired_difference(loss[control], loss[dropout])

# %% tags=["finding"]
assert error_saved.low > 0.4 and loss_saved.low > 0.1
table(
    ["", "Test error (%)", "Test loss"],
    [
        [
            name.capitalize(),
            f"{dr.estimate(100 * error[who]):.2f}",
            f"{dr.estimate(loss[who]):.3f}",
        ]
        for name, (who, _) in sides.items()
    ]
    + [["Paired difference", f"{error_saved:.2f}", f"{loss_saved:.3f}"]],
)
say(f"""
Dropout removes {error_saved.mean / error[control].mean():.0f}% of the control's mistakes, and
{loss_saved.mean / loss[control].mean():.0%} of its loss. It wins on
{(error[dropout] < error[control]).sum()} seeds out of 8.
""")

# %% [markdown]
r"""
### Was it the variance?

Our eight seeds had eight separate training sets, which is just what equation 1.1 asks for. Take $f$
to be a network's ten probabilities, and $y$ to be 1 for the right digit and 0 for the others. The
variance is the spread of $f$ over the seeds. We cannot tell bias from noise without knowing the
truth, so we report them together.
"""

# %%
probabilities = stack.predict(test.x)
parts = {}
for name, who in [("No dropout", control), ("Dropout", dropout)]:
    f = probabilities[who]  # seed, image, digit
    total = ((f - np.eye(10)[test.y]) ** 2).sum(axis=2).mean()
    spread = f.var(axis=0, ddof=1).sum(axis=1).mean()
    parts[name] = np.array([total - spread, spread, total])

# %% tags=["finding"]
change = parts["Dropout"] - parts["No dropout"]
assert change[1] < -0.2 * parts["No dropout"][1] and -change[1] > 2 * abs(
    change[0]
)
table(
    ["", "Bias² + noise", "Variance", "Squared error"],
    [[name, *(f"{v:.3f}" for v in values)] for name, values in parts.items()],
)
say(f"""
It was. Dropout lowers the variance by {-change[1]:.3f}, while the rest changes by
{change[0]:+.3f}. Here variance includes the luck of the initial weights as well as that of the
training set. All eight seeds go into one estimate, so this table has no intervals.
""")

# %% [markdown]
r"""
You can watch the same contest on two-dimensional data in the [playground](../playground.md).

## What causes overfitting?

The usual list has five entries: too many weights, too long a training run, too little data,
needless features, and testing on the training data. The last is no cause. It only hides
overfitting, as our control's perfect training score shows. We can try the other four, by changing
one thing at a time in a small network without dropout. Needless features come in two kinds, so we
add both copies of the pixels and columns of noise.
"""


# %%
def scores_with(width=32, steps=500, size=1000, extra=lambda x: x[:, :0]):
    """Test error (%), test loss and training error (%), for each seed."""
    x, x_test = (np.hstack([d.x, extra(d.x)]) for d in (train, test))
    members = grid(learning_rate=0.01, seed=range(5))
    rows = [1000 * m.seed + np.arange(size) for m in members]
    stack = Stack([x.shape[1], width, width, 10], members)
    stack.fit(x, train.y, steps=steps, rows=rows)
    loss, error = stack.evaluate(x_test, test.y)
    return 100 * error, loss, 100 * stack.evaluate(x, train.y, rows).error


base = scores_with()
causes = {
    "8 times the width": scores_with(width=256),
    "8 times the steps": scores_with(steps=4000),
    "An eighth of the data": scores_with(size=125),
    "Every pixel twice": scores_with(extra=lambda x: x),
    "196 columns of noise": scores_with(extra=lambda x: rng.random(x.shape)),
}

# %% tags=["finding"]
changes = {
    k: [*map(dr.paired_difference, found, base)] for k, found in causes.items()
}
table(
    ["Change in", "Test error (points)", "Test loss"],
    [
        [name, f"{error:+.1f}", f"{loss:+.2f}"]
        for name, (error, loss, _) in changes.items()
    ],
)
wider, longer, fewer, copies, noise = changes.values()
assert wider[0].high < 0 and abs(longer[0].mean) < 1 and longer[1].low > 0.1
assert max(found[2].mean() for found in [base, *causes.values()]) < 0.5
assert fewer[0].low > 5 and noise[0].low > 3 and abs(copies[0].mean) < 1
say("""
Every one of these networks has a training error below 0.5%, so the changes are in how well they
generalise. Too little data does great harm, and so do features that are noise. Copies of good
features do next to none. Longer training makes the network overconfident, which raises its loss and
hardly changes its error. And more weights *lower* the error. All of these share one untuned recipe.
""")

# %% [markdown]
r"""
## What this does not show

We gave dropout favourable ground: a large network and little data. A small network, or a brief run
on plenty of data, can be made worse by it, as lessons [6](tuning.py) and [10](harm.py) show. We
dropped pixels and hidden units together, so we do not yet know which deserves the credit. Other
regularisers wait until [lesson 8](rivals.py). [Lesson 16](reproduction.py) repeats the comparison
on all of MNIST, and dropout wins there too. Our intervals cover the luck of the seed only: all the
networks share one test set, which is itself a sample.

## Summary

- Overfitting is a low training loss that does not carry over to new data. It comes from variance:
  the model depends too much on which examples it happened to see.
- Dropout zeroes each unit with probability $p$ for each training example, and divides the
  survivors by $q = 1 - p$. At test time it does nothing.
- To learn whether it helps, use a control and paired seeds. Choose on validation data, and report
  on test data.

## Exercises

!!! question "1. By hand"
    A layer outputs $(3, 6, 9)$ and the drop rate is 0.25. What does the next layer receive in
    training, if the mask is $(1, 0, 1)$? How likely is that mask? What does it receive in testing?
"""

# %% [markdown] tags=["solution"]
r"""
Here $q = 0.75$, so it receives $(4, 0, 12)$. The mask has probability $q \cdot p \cdot q = 9/64$.
In testing it receives $(3, 6, 9)$.
"""

# %% tags=["solution", "browser"]
result = dr.dropout([3.0, 6.0, 9.0], 0.25, training=True, mask=[True, False, True])
assert np.allclose(result, [4, 0, 12])

masks = dr.draw_mask(np.ones((50_000, 3)), 0.25, rng=rng)
assert abs((masks == [True, False, True]).all(axis=1).mean() - 9 / 64) < 0.01

# %% [markdown]
r"""
!!! question "2. The winner's curse"
    A hundred classifiers all guess at random between two classes. You score them on 100 validation
    examples and keep the best. Roughly what validation accuracy does it have, and what test
    accuracy? Guess, then simulate.
"""

# %% [markdown] tags=["solution"]
r"""
Each score has mean 50% and standard deviation 5 points. The best of a hundred lies about two and a
half deviations up, near 62%. Its test accuracy is still 50%. No weights were fitted to the
validation set, yet choosing was enough to overfit it.
"""

# %% tags=["solution", "browser"]
on_validation, on_test = rng.binomial(100, 0.5, (2, 500, 100))  # 500 contests
winner = np.arange(500), on_validation.argmax(axis=1)
promised, delivered = on_validation[winner].mean(), on_test[winner].mean()
print(f"validation {promised:.1f}%, test {delivered:.1f}%")
assert 61 < promised < 64 and 49 < delivered < 51

# %% [markdown]
r"""
!!! question "3. A straight line"
    In the figure of bias and variance, the variance grows in a straight line. Show that for a
    least-squares fit with $k$ coefficients, its average over the $n$ points is $\sigma^2 k / n$.
    *Hint:* the fit is a projection of the $n$ measurements onto a subspace of dimension $k$.
"""

# %% [markdown] tags=["solution"]
r"""
The fit is $P(\mu + \varepsilon)$ for a projection $P$, so it differs from its mean by $P\varepsilon$.
Choose perpendicular axes whose first $k$ span the subspace. The noise has variance $\sigma^2$ along
every axis, and $P$ keeps $k$ of them. So $\mathbb E \lVert P\varepsilon \rVert^2 = k\sigma^2$,
shared among $n$ points. Each coefficient costs the same, whether or not it finds any signal.
"""

# %% tags=["solution", "browser"]
assert np.allclose(variance, sigma**2 * (degrees + 1) / 20, rtol=0.1)

# %% [markdown]
r"""
!!! question "4. Why not just stop early?"
    The control's validation loss was lowest long before the end. Had we stopped each control at its
    best checkpoint, would its validation error have matched dropout's? Use `history`.
"""

# %% [markdown] tags=["solution"]
r"""
No. This comparison even favours the control, which picks its checkpoint on the data that scores it.
Stopping early prevents the rise in loss, but the error had hardly been rising.
"""

# %% tags=["solution"]
errors = 100 * np.array([scores[1].error for scores in history])
gap = dr.paired_difference(errors[:, control].min(axis=0), errors[-1, dropout])
print(f"stopped control minus dropout: {gap:+.2f} points")
assert gap.low > 0
