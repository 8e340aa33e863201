"""A stack of dense layers in JAX, which is imported late because its threads do not survive a fork."""


def train(width, batch, compiled):
    import jax
    import jax.numpy as jnp

    def loss(weights, states):
        for weight in weights:
            states = states + jax.nn.gelu(states @ weight)
        return jnp.mean(states.astype(jnp.float32) ** 2)

    def step(weights, states):
        value, gradients = jax.value_and_grad(loss)(weights, states)
        return value, [weight - 1e-6 * gradient for weight, gradient in zip(weights, gradients)]

    step = jax.jit(step) if compiled else step
    weights = [jax.random.normal(jax.random.key(layer), (width, width), jnp.bfloat16) / width for layer in range(16)]
    states = jax.random.normal(jax.random.key(99), (batch, width), jnp.bfloat16)
    while True:
        value, weights = step(weights, states)
        float(value)
        yield batch


def jax_compiled():
    return train(8192, 16_384, compiled=True)


def jax_not_compiled():
    return train(512, 256, compiled=False)
