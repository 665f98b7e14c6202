"""The cases of plain PyTorch."""

import contextlib
import multiprocessing
import os

import torch
import torch.distributed as dist
from snippets import STEPS, case, run_cases
from torch import nn
from torch.nn.attention import SDPBackend
from torch.utils.data import DataLoader, TensorDataset


def seeded(*shape):
    return torch.randn(shape, generator=torch.Generator().manual_seed(0))


def new_model():
    torch.manual_seed(0)
    return nn.Sequential(nn.Linear(32, 64), nn.GELU(), nn.Dropout(0.1), nn.Linear(64, 8)).cuda()


def weights_of(model):
    return [parameter.detach().cpu() for parameter in model.parameters()]


def loss_of(output):
    return (output - 1).square().mean()


def train(model, optimizer, x):
    optimizer.zero_grad()
    loss = loss_of(model(x))
    loss.backward()
    optimizer.step()
    return loss


def delay_gpu():
    """Lets the host run ahead, so that a missing wait changes the results."""
    torch.cuda._sleep(5_000_000)


@case("batch-copies-pytorch")
def batch_copies(snippet):
    tensors, cpu_tensors = list(seeded(STEPS).cuda()), list(seeded(STEPS, 4))
    if snippet:
        snippet.run(torch=torch, tensors=tensors, cpu_tensors=cpu_tensors)
        values, batch = snippet["values"], snippet["batch"]
    else:
        values, batch = [t.item() for t in tensors], [t.cuda() for t in cpu_tensors]
    assert batch[0].is_cuda
    return [values, *(row.cpu() for row in batch)]


@case("cache-query-pytorch")
def cache_query(snippet):
    if snippet:
        properties = snippet.run(torch=torch, device=0)["properties"]
        return [properties.multi_processor_count] * STEPS
    return [torch.cuda.get_device_properties(0).multi_processor_count for _ in range(STEPS)]


@case("memory-info-pytorch")
def memory_info(snippet):
    """Other processes change the free memory, so only the total is compared."""
    if snippet:
        snippet.run(torch=torch)
        assert 0 < snippet["free"] < snippet["total"]
        return [snippet["total"]] * STEPS
    return [torch.cuda.mem_get_info()[1] for _ in range(STEPS)]


@case("drop-wait-pytorch")
def drop_wait(snippet):
    loss, losses = torch.zeros((), device="cuda"), []
    for x in seeded(STEPS, 32).cuda():
        delay_gpu()
        loss.copy_(loss_of(x))  # Like a graph's output, it is overwritten in each step.
        if snippet:
            snippet.run(0, torch=torch, loss=loss, losses=losses)
        else:
            losses.append(loss.item())
    return snippet.run(1)["values"] if snippet else losses


@case("pin-pytorch")
def pin(snippet):
    hosts, on_gpu = seeded(STEPS, 4096), []
    if snippet:
        assert snippet.run(0, torch=torch, host=hosts[0])["buffer"].is_pinned()
    for host in hosts:
        delay_gpu()
        on_gpu.append(snippet.run(1, host=host)["x"] if snippet else host.cuda())
    return [x.cpu() for x in on_gpu]


def run_with_short_batch(snippet, step, **names):
    """Late in the loop comes a batch of one row, which a copy would silently broadcast."""
    calls = []

    def counted(x):
        calls.append(len(x))
        return step(x)

    run = snippet.run(torch=torch, step=counted, **names)["step"] if snippet else step
    batches = list(seeded(STEPS, 16, 32).cuda())
    batches[-2] = batches[-2][:1]
    outputs = [run(x) for x in batches]
    assert not snippet or calls == [16, 16, 16, 16, 1], "the graph was not replayed"
    return [output.detach().cpu() for output in outputs]


@case("graph-pytorch")
def graph(snippet):
    return run_with_short_batch(snippet, torch.no_grad()(new_model()))


@case("graph-pytorch-optimiser", rounding=1e-4)
def graph_with_optimiser(snippet):
    model = new_model()
    optimizer = torch.optim.AdamW(model.parameters())

    def step(x):
        return train(model, snippet["optimizer"] if snippet else optimizer, x)

    return run_with_short_batch(snippet, step, model=model) + weights_of(model)


@case("fused-optimiser-pytorch", rounding=1e-4)
def fused_optimiser(snippet):
    model = new_model()
    if snippet:
        optimizer = snippet.run(torch=torch, model=model)["optimizer"]
    else:
        optimizer = torch.optim.AdamW(model.parameters())
    losses = [train(model, optimizer, x).item() for x in seeded(STEPS, 16, 32).cuda()]
    return losses + weights_of(model)


@case("keep-workers-pytorch")
@case("parallel-loading-pytorch")
def load(snippet):
    dataset = TensorDataset(seeded(100, 32))
    loader = DataLoader(dataset, 8)
    if snippet:
        snippet.run(os=os, DataLoader=DataLoader, dataset=dataset, batch_size=8, workers=2)
        loader = snippet["loader"]
    sums = [x.cuda(non_blocking=True).sum().item() for _ in range(2) for (x,) in loader]
    del loader
    if snippet:
        snippet.run(1)
        assert not multiprocessing.active_children()
    return sums


@case("no-cudnn-attention-pytorch", rounding=2e-2)
def no_cudnn_attention(snippet):
    query, key, value = seeded(3, 2, 4, 128, 64).cuda().bfloat16()
    torch.backends.cuda.enable_cudnn_sdp(True)
    if snippet:
        snippet.run(torch=torch)
        assert torch._fused_sdp_choice(query, key, value) != SDPBackend.CUDNN_ATTENTION.value
    return [nn.functional.scaled_dot_product_attention(query, key, value).float().cpu()]


@case("no-search-pytorch", rounding=2e-3)
def no_search(snippet):
    torch.backends.cudnn.benchmark = True
    if snippet:
        snippet.run(torch=torch)
        assert not torch.backends.cudnn.benchmark
    images, filters = seeded(4, 16, 32, 32).cuda(), seeded(16, 16, 3, 3).cuda()
    return [nn.functional.conv2d(images, filters).cpu()]


@contextlib.contextmanager
def group_of_one_rank():
    dist.init_process_group("gloo", store=dist.HashStore(), rank=0, world_size=1)
    yield
    dist.destroy_process_group()


def counting_hook(reductions, bucket):
    reductions.append(bucket.index())
    future = dist.all_reduce(bucket.buffer(), async_op=True).get_future()
    return future.then(lambda done: done.value()[0])


@case("no-sync-pytorch", rounding=1e-5)
@group_of_one_rank()
def no_sync(snippet):
    accumulated, reductions = 4, []
    model = nn.parallel.DistributedDataParallel(new_model())
    model.register_comm_hook(reductions, counting_hook)
    optimizer = torch.optim.SGD(model.parameters(), 0.1)
    names = {"contextlib": contextlib, "model": model, "loss_of": loss_of}
    for count, x in enumerate(seeded(STEPS, 16, 32).cuda(), 1):
        steps_optimizer = count % accumulated == 0
        if snippet:
            snippet.run(x=x, steps_optimizer=steps_optimizer, **names)
        else:
            loss_of(model(x)).backward()
        if steps_optimizer:
            optimizer.step()
            optimizer.zero_grad()
    assert len(reductions) == (STEPS // accumulated if snippet else STEPS)
    return weights_of(model)


@case("use-cpu-pytorch", rounding=1e-5)
@torch.no_grad()
def use_cpu(snippet):
    device = snippet.run(torch=torch)["device"] if snippet else "cuda"
    return [new_model().eval().to(device)(seeded(16, 32).to(device)).cpu()]


if __name__ == "__main__":
    run_cases()
