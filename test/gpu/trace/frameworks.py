#!/usr/bin/env python3
"""Python programs for unchanged.py, which describes LOOP_SECONDS and CALLS_FILE."""

import argparse
import multiprocessing
import os
import time

LAUNCH = "cuLaunchKernel(Ex)?"


def say(result):
    """In one write, since several processes may share the output."""
    os.write(1, f"{result}\n".encode())


def made(functions, calls):
    with open(os.environ.get("CALLS_FILE", os.devnull), "a") as file:
        file.write(f"{functions} {calls}\n")


def repeat(step, seconds=None):
    """Prints the result, which must be the same at every step, and returns the number of steps."""
    first, steps = step(), 1
    end = time.monotonic() + (seconds or float(os.environ.get("LOOP_SECONDS", 2)))
    while time.monotonic() < end:
        result = step()
        assert result == first, f"step {steps} gave {result}, and the first gave {first}"
        steps += 1
    say(first)
    return steps


def add_up(x):
    for _ in range(37):
        x = x + 1  # site add
    return x


def torch_step(seconds=None):
    import torch

    x = torch.zeros(1024, device="cuda")
    made(LAUNCH, 37 * repeat(lambda: add_up(x).sum().item(), seconds))


def training():
    import torch
    from torch import nn

    torch.manual_seed(0)
    model = nn.Sequential(nn.Linear(64, 128), nn.ReLU(), nn.Linear(128, 8)).cuda()
    inputs, targets = torch.randn(32, 64).cuda(), torch.randn(32, 8).cuda()
    start = {name: value.clone() for name, value in model.state_dict().items()}
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)

    def train():
        model.load_state_dict(start)
        for _ in range(10):
            optimizer.zero_grad()
            loss = (model(inputs) - targets).square().mean()  # site training
            loss.backward()
            optimizer.step()
        return loss.item()

    made(LAUNCH, 10 * 8 * repeat(train))


def torch_graph():
    import torch

    x = torch.zeros(1024, device="cuda")
    add_up(x)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        y = add_up(x)

    def replay():
        y.zero_()
        graph.replay()  # site torch-graph
        return y.sum().item()

    made("cuGraphLaunch", repeat(replay))


def torch_compile(mode=None, functions=LAUNCH):
    import torch

    # Whole numbers give the same result whichever kernel the tuning picks.
    x = torch.arange(1024.0, device="cuda")
    compiled = torch.compile(lambda x: torch.relu(x * 2 - 100) + 1, mode=mode)

    def step():
        y = compiled(x)  # site compile
        return y.sum().item()

    # The first calls warm up and record, and launch no graph.
    for _ in range(3):
        step()
    made(functions, repeat(step))


def children(method):
    # A forked child inherits the libraries, but no context.
    import torch  # noqa: F401

    context = multiprocessing.get_context(method)
    processes = [context.Process(target=torch_step) for _ in range(2)]
    for process in processes:
        process.start()
    for process in processes:
        process.join()
    assert [process.exitcode for process in processes] == [0, 0]


def distributed():
    import torch
    import torch.distributed as dist

    # Gloo may greet on the standard output, in any order of the ranks.
    output = os.dup(1)
    os.dup2(2, 1)
    dist.init_process_group("gloo")
    dist.barrier()
    os.dup2(output, 1)
    torch_step()
    x = torch.full((1024,), dist.get_rank() + 1.0, device="cuda")
    for _ in range(10):
        dist.all_reduce(x)
    say(x.sum().item())
    dist.destroy_process_group()


def profiler(delay):
    import torch
    from torch.profiler import ProfilerActivity, profile

    x = torch.zeros(1024, device="cuda")
    if delay:
        torch_step(delay)
    torch.cuda.synchronize()
    with profile(activities=[ProfilerActivity.CPU, ProfilerActivity.CUDA]) as recording:
        # The profiler drops kernels that the GPU's clock puts just outside its window.
        time.sleep(0.1)
        for _ in range(20):
            add_up(x)
        torch.cuda.synchronize()
        time.sleep(0.1)
    on_gpu = [e for e in recording.events() if e.device_type == torch.autograd.DeviceType.CUDA]
    kernels = sum("elementwise" in event.name for event in on_gpu)
    say(f"the profiler saw {kernels} of {20 * 37} kernels")
    made(LAUNCH, 20 * 37)
    torch_step()
    assert kernels > 0


def gpt2():
    import torch
    from transformers import GPT2Config, GPT2LMHeadModel

    torch.manual_seed(0)
    # Weights this large keep it from repeating one token.
    config = GPT2Config(n_layer=4, n_head=4, n_embd=128, initializer_range=0.5)
    model = GPT2LMHeadModel(config).cuda().eval()
    prompt = torch.arange(8, device="cuda")[None]

    @torch.no_grad()
    def decode():
        ids, cache, tokens = prompt, None, []
        for _ in range(16):
            output = model(ids, past_key_values=cache, use_cache=True)  # site gpt2
            ids, cache = output.logits[:, -1:].argmax(-1), output.past_key_values
            tokens.append(ids.item())
        return tokens

    made(LAUNCH, 16 * config.n_layer * 8 * repeat(decode))


def cupy_step():
    import cupy

    x = cupy.zeros(1024, dtype=cupy.float32)
    made(LAUNCH, 37 * repeat(lambda: float(add_up(x).get().sum())))


def jax_step():
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    import jax

    assert jax.default_backend() == "gpu"
    x = jax.numpy.zeros(1024)
    # XLA may put a kernel into a graph.
    made(f"{LAUNCH}|cuGraphLaunch", 37 * repeat(lambda: float(add_up(x).sum())))


def triton_step():
    import torch
    from triton_kernel import add_one

    def step():
        x = torch.zeros(1024, device="cuda")
        for _ in range(37):
            add_one[(1,)](x, 1024)  # site triton
        return x.sum().item()

    made(LAUNCH, 37 * repeat(step))


PROGRAMS = {
    "torch": torch_step,
    "training": training,
    "torch-graph": torch_graph,
    "compile": torch_compile,
    "compile-graph": lambda: torch_compile("reduce-overhead", "cuGraphLaunch"),
    "spawn": lambda: children("spawn"),
    "fork": lambda: children("fork"),
    "torchrun": distributed,
    "profiler-early": lambda: profiler(delay=0),
    "profiler-late": lambda: profiler(delay=2),
    "gpt2": gpt2,
    "cupy": cupy_step,
    "jax": jax_step,
    "triton": triton_step,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", choices=PROGRAMS)
    PROGRAMS[parser.parse_args().program]()


if __name__ == "__main__":
    main()
