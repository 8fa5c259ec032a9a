"""Rebuild the blend's weights: python -m training FOLDER [FOLDER ...]"""

import time
import warnings
from collections.abc import Iterable, Sequence
from pathlib import Path

import click
import numpy as np
import torch
from torch.optim.lr_scheduler import LambdaLR

import fastes
from training.examples import Examples, examples_from, twins_from
from training.losses import cliffs, losses
from training.network import Network
from training.probes import probe
from training.sources import Source, made_up_sources, read_sources

SHIPPED = Path(fastes.__file__).parent / "methods" / "blend" / "weights.npz"
MADE_UP, TWINS = 30_000, 0.22  # At a size of 1: the made-up series, and the pairs of twins for each example.
BATCH, PAIRS, RATE, DECAY = 256, 32, 4e-3, 0.1


def halved(examples: Examples) -> Examples:
    """The largest parts in half precision, which halves the memory."""
    return examples._replace(
        **{name: getattr(examples, name).astype(np.float16) for name in ("features", "mask", "paths")}
    )


def joined(parts: Sequence[Examples]) -> Examples:
    return Examples(*(torch.from_numpy(np.concatenate(part)) for part in zip(*parts, strict=True)))  # type: ignore[arg-type]


def rows_of(examples: Examples, rows: torch.Tensor) -> Examples:
    return Examples(*(part.index_select(0, rows).float() for part in examples))  # type: ignore[attr-defined]


def make_examples(sources: Iterable[Source], size: float, random: np.random.Generator) -> tuple[Examples, Examples]:
    """The examples, and the first twins followed by the second. Large sets give more, but not in proportion."""
    examples: list[Examples] = []
    pairs: list[tuple[Examples, Examples]] = []
    for source in sources:
        if source.is_made_up:
            count = 2 * len(source.series)
        elif source.futures:
            count = int(size * np.clip(len(source.series), 1500, 5000))
        else:
            count = int(size * np.clip(25 * (sum(map(len, source.series)) / source.horizon) ** 0.5, 300, 4000))
        examples += map(halved, examples_from(source, count, random))
        pairs += [(halved(a), halved(b)) for a, b in twins_from(source, int(TWINS * count), random)]
    return joined(examples), joined([pair[side] for side in (0, 1) for pair in pairs])


def optimisers_for(network: Network) -> list[torch.optim.Optimizer]:
    """Muon for the hidden layers, where it gets much further than Adam in the same number of steps."""
    hidden = [layer.weight for layer in (network.first, network.second, network.trunk, network.head)]
    others = [each for each in network.parameters() if not any(each is weight for weight in hidden)]
    return [
        torch.optim.Muon(hidden, RATE, weight_decay=DECAY, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(others, RATE, weight_decay=DECAY, fused=True),
    ]


def train(examples: Examples, twins: Examples, epochs: float) -> Network:
    network, count, pairs = Network(), len(examples.context), len(twins.context) // 2
    steps = int(epochs * count / BATCH)
    optimisers = optimisers_for(network)
    schedules = [LambdaLR(each, lambda step: min(20 * (step + 1) / steps, 1 - step / steps)) for each in optimisers]
    urgency = torch.full((pairs,), 0.1)  # Few pairs straddle a cliff, so those that did are drawn more often.
    for _ in range(steps):
        rows, firsts = torch.randint(count, (BATCH,)), torch.multinomial(urgency, PAIRS, replacement=True)
        both = torch.cat([firsts, firsts + pairs])
        batch, nudged = rows_of(examples, rows), rows_of(twins, both)
        prediction = network(Examples(*map(torch.cat, zip(batch, nudged, strict=True))))  # type: ignore[arg-type]
        own = losses(type(prediction)(*(part[:BATCH] for part in prediction)), batch)
        leaps = cliffs(prediction.totals[BATCH:], nudged)
        urgency[firsts] = 0.015 + leaps.detach().clamp(max=0.1)
        network.zero_grad()
        (torch.stack([*own.values()]).sum(dim=0).mean() + leaps.mean()).backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1)
        for each in *optimisers, *schedules:
            each.step()
    return network


@torch.no_grad()
def describe(network: Network, examples: Examples) -> str:
    count = len(examples.context)
    batch = rows_of(examples, torch.arange(0, count, max(count // 20_000, 1)))
    return ", ".join(f"{name} {loss.mean():.4f}" for name, loss in losses(network(batch), batch).items())


@click.command()
@click.argument("folders", nargs=-1, required=True, type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--size", default=3.0, show_default=True, help="Scales the number of examples.")
@click.option("--epochs", default=6.0, show_default=True)
@click.option("--leave-out", multiple=True, metavar="SET", help="Score this set instead of training on it.")
@click.option("--open-only", is_flag=True, help="Use no real set that lacks an open licence.")
@click.option("--seed", default=0, show_default=True)
@click.option(
    "--output", type=click.Path(dir_okay=False, path_type=Path), default=SHIPPED, help="Default: the shipped file."
)
def main(
    folders: list[Path],
    size: float,
    epochs: float,
    leave_out: tuple[str, ...],
    open_only: bool,
    seed: int,
    output: Path,
) -> None:
    """Fit the blend's network to the long tables in FOLDERS. See training/sources.py for their index."""
    warnings.simplefilter("ignore", fastes.SeriesWarning)
    torch.set_num_threads(1)  # More would change the order of sums, and so the result.
    torch.manual_seed(seed)
    torch.set_flush_denormal(True)  # The weights of masked candidates would be slow to multiply.
    started, random = time.perf_counter(), np.random.default_rng(seed)
    sources = [*read_sources(folders, open_only, random), *made_up_sources(int(size * MADE_UP), random)]
    examples, twins = make_examples((each for each in sources if each.name not in leave_out), size, random)
    click.echo(f"{len(examples.context):,} examples in {time.perf_counter() - started:.0f} s")
    network = train(examples, twins, epochs)
    np.savez(output, **network.arrays(), **probe(network))  # type: ignore[arg-type]
    click.echo(f"Trained by {time.perf_counter() - started:.0f} s. Losses: {describe(network, examples)}")
    if held := [each for each in sources if each.name in leave_out]:
        click.echo(f"On the sets left out: {describe(network, make_examples(held, size, random)[0])}")


if __name__ == "__main__":
    main()
