"""Puts an installed TensorFlow to work, and compares its results with numpy's.

It runs on every release from 1.11, and so on Python 3.5. With --gpu, the wheel must be one for CUDA.
"""

import importlib
import os
import shutil
import subprocess
import sys
from typing import Any

import numpy as np
import tensorflow as tf

RANDOM = np.random.RandomState(0)
HAS_SESSIONS = tf.__version__.startswith("1.")


def numbers(rows: int, columns: int) -> Any:
    return RANDOM.uniform(-1, 1, (rows, columns)).astype("float32")


def evaluate(function: Any, *arrays: Any) -> Any:
    """The arrays are fed at run time, so no optimiser can work out the result beforehand."""
    if not HAS_SESSIONS:
        return function(*[tf.constant(array) for array in arrays]).numpy()
    with tf.Graph().as_default():
        inputs = [tf.placeholder(array.dtype, array.shape) for array in arrays]
        output = function(*inputs)
        with tf.Session() as session:
            return session.run(output, dict(zip(inputs, arrays)))


def expect(name: str, result: Any, expected: Any, tolerance: float = 1e-4) -> None:
    if np.shape(result) != np.shape(expected) or not np.allclose(result, expected, atol=tolerance):
        sys.exit("error: " + name + " gave wrong numbers")
    print("passed:", name)


def check_product() -> None:
    a, b = numbers(16, 32), numbers(32, 8)
    with_cpu = on_device("/CPU:0", tf.matmul)
    expect("a matrix product", evaluate(with_cpu, a, b), a.dot(b))


def on_device(device: str, function: Any) -> Any:
    def placed(*tensors: Any) -> Any:
        with tf.device(device):
            return function(*tensors)

    return placed


def check_gradient() -> None:
    def gradient(x: Any) -> Any:
        with tf.GradientTape() as tape:
            tape.watch(x)
            total = tf.reduce_sum(x * tf.sin(x))
        return tape.gradient(total, x)

    x = numbers(4, 4)
    expect("a gradient", evaluate(gradient, x), np.sin(x) + x * np.cos(x))


def check_loop() -> None:
    if not hasattr(tf, "function"):
        print("skipped: a tf.function with a loop, which this release lacks")
        return

    # A loop over a tensor works only if AutoGraph converts this source.
    def repeat(x: Any, times: Any) -> Any:
        for _ in tf.range(times):
            x = x * 2 + 1
        return x

    x = numbers(2, 2)
    expect("a tf.function with a loop", evaluate(tf.function(repeat), x, np.array(3, "int32")), x * 8 + 7)


def check_training() -> None:
    x = numbers(256, 4)
    y = x.dot(numbers(4, 1))
    layers = tf.keras.layers
    model = tf.keras.Sequential([layers.Dense(16, activation="tanh", input_shape=(4,)), layers.Dense(1)])
    model.compile(optimizer=tf.keras.optimizers.SGD(0.1), loss="mse")
    losses = model.fit(x, y, epochs=10, verbose=0).history["loss"]
    if not losses[-1] < losses[0] / 2:
        sys.exit("error: a Keras model did not learn; its losses were " + str(losses))
    print("passed: a Keras model learns")


def check_contrib() -> None:
    """It is loaded on first use, and has libraries of its own."""
    importlib.import_module("tensorflow.contrib")
    print("passed: importing tf.contrib")


def machine_has_gpu() -> bool:
    if "CUDA_VISIBLE_DEVICES" in os.environ or not shutil.which("nvidia-smi"):
        return False
    return subprocess.call(["nvidia-smi", "--list-gpus"]) == 0


def check_gpu() -> None:
    if not tf.test.is_built_with_cuda():
        sys.exit("error: this wheel was built without CUDA")
    if not tf.test.gpu_device_name():
        if machine_has_gpu():
            sys.exit("error: TensorFlow cannot use this machine's GPU")
        print("skipped: a product on the GPU, since there is none")
        return
    if not HAS_SESSIONS:
        tf.config.set_soft_device_placement(False)
    a, b = numbers(256, 256), numbers(256, 256)
    # From Ampere on, cuBLAS rounds the factors to 10 bits.
    expect("a product on the GPU", evaluate(on_device("/GPU:0", tf.matmul), a, b), a.dot(b), tolerance=0.05)


if __name__ == "__main__":
    check_product()
    if "--gpu" in sys.argv:
        check_gpu()
    check_gradient()
    check_loop()
    check_training()
    if HAS_SESSIONS:
        check_contrib()
    print("all checks done")
