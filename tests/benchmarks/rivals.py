"""One epoch of the same training in other libraries. None of them measures an error after it."""

import warnings
from itertools import pairwise

import jax
import jax.numpy as jnp
import numpy as np
import torch
from sklearn.neural_network import MLPClassifier

from tests.benchmarks.workloads import RATE


def scikit_learn(workload, x, y, epochs):
    """`fit` checks its input on every call, so one call makes all the epochs of a turn."""
    model = MLPClassifier(
        workload.layers[1:-1],
        alpha=0,
        batch_size=workload.batch,
        learning_rate_init=RATE,
        max_iter=epochs,
        n_iter_no_change=10**9,
        warm_start=True,
    )

    def train():
        with warnings.catch_warnings(action="ignore"):
            model.fit(x, y)

    return train


def pytorch(workload, x, y, epochs):
    layers = [m for n in pairwise(workload.layers) for m in (torch.nn.Linear(*n), torch.nn.ReLU())]
    model, x, y = torch.nn.Sequential(*layers[:-1]), torch.from_numpy(x), torch.from_numpy(y)
    adam = torch.optim.Adam(model.parameters(), RATE, fused=True)

    def train():
        for _ in range(epochs):
            for rows in torch.randperm(len(x)).split(workload.batch):
                adam.zero_grad()
                torch.nn.functional.cross_entropy(model(x[rows]), y[rows]).backward()
                adam.step()

    return train


def compiled_jax(workload, x, y, epochs, members=0):
    """A whole epoch is compiled, without its last short batch. `members` go through `vmap`."""
    random, x, y = np.random.default_rng(0), jnp.asarray(x), jnp.asarray(y)
    weights = [
        (jnp.asarray(random.normal(0, (2 / m) ** 0.5, (m, n)), jnp.float32), jnp.zeros(n))
        for m, n in pairwise(workload.layers)
    ]
    zeros = jax.tree.map(jnp.zeros_like, weights)
    state = [(weights, zeros, zeros, jnp.zeros(()))]

    def error(weights, h, labels):
        for matrix, bias in weights[:-1]:
            h = jax.nn.relu(h @ matrix + bias)
        logs = jax.nn.log_softmax(h @ weights[-1][0] + weights[-1][1])
        return -jnp.take_along_axis(logs, labels[:, None], 1).mean()

    def epoch(carried, batches, x, y):
        def step(carried, rows):
            w, m, v, t = carried
            g = jax.grad(error)(w, x[rows], y[rows])
            m = jax.tree.map(lambda m, g: 0.9 * m + 0.1 * g, m, g)
            v = jax.tree.map(lambda v, g: 0.999 * v + 0.001 * g * g, v, g)
            rate = RATE * jnp.sqrt(1 - 0.999 ** (t + 1)) / (1 - 0.9 ** (t + 1))
            w = jax.tree.map(lambda w, m, v: w - rate * m / (jnp.sqrt(v) + 1e-8), w, m, v)
            return (w, m, v, t + 1), None

        return jax.lax.scan(step, carried, batches)[0]

    epoch = jax.jit(jax.vmap(epoch, (0, 0, None, None)) if members else epoch)
    order = np.tile(np.arange(len(x)), (members, 1) if members else 1)
    if members:
        state[0] = jax.tree.map(lambda each: jnp.stack([each] * members), state[0])

    def train():
        for _ in range(epochs):
            rows = random.permuted(order, axis=-1)[..., : len(x) // workload.batch * workload.batch]
            state[0] = epoch(state[0], rows.reshape(*order.shape[:-1], -1, workload.batch), x, y)
        jax.block_until_ready(state[0])

    return train


def products_alone(workload, x, y, epochs):
    products = []
    for index, (m, n) in enumerate(pairwise(workload.layers)):
        shapes = (workload.batch, m), (m, n), (workload.batch, n)
        h, w, s = (np.full(shape, 0.01, np.float32) for shape in shapes)
        products += [(h, w, s.copy()), (h.T, s, w.copy()), *[(s, w.T, h.copy())] * (index > 0)]

    def train():
        for _ in range(round(epochs * len(x) / workload.batch)):
            for left, right, out in products:
                left.dot(right, out)

    return train


RIVALS = {
    "scikit-learn": scikit_learn,
    "PyTorch": pytorch,
    "JAX": compiled_jax,
    "matrix products alone": products_alone,
}
