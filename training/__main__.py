"""Rebuild the blend's weights: python -m training FOLDER [FOLDER ...]"""

import time
import warnings
from pathlib import Path

import click
import numpy as np
import torch

import fastes
from training.examples import Examples, examples_from
from training.network import Network, losses
from training.shapes import clean_demand, steady_demand
from training.sources import Source, read_sources

SHIPPED = Path(fastes.__file__).parent / "methods" / "blend" / "weights.npz"
# Made-up steady demand: the period, the horizon, and the ranges of the rate and of the length.
STEADY = (
    (7, 28, (0.02, 0.3), (250, 900)),
    (1, 8, (0.05, 1), (60, 400)),
    (7, 14, (0.1, 5000), (30, 500)),
    (12, 12, (2, 5000), (30, 150)),
    (1, 12, (1, 5000), (30, 200)),
)
# Made-up clean series: the periods, the horizon, and the range of the length.
CLEAN = (([12], 12, (36, 250)), ([7], 14, (40, 500)), ([24, 168], 48, (400, 1000)))
BATCH, RATE, DECAY = 256, 4e-3, 0.05


def make_examples(
    folders: list[Path], size: float, left_out: set[str], random: np.random.Generator
) -> list[Examples | None]:
    """Those to train on, and those of the sets left out. Large sets get more, but not in proportion."""
    made_up = [
        Source("steady", [period], horizon, steady_demand(3000, period, rates, lengths, random))
        for period, horizon, rates, lengths in STEADY
    ]
    made_up += [
        Source("clean", periods, horizon, clean_demand(1000, periods[0], lengths, random))
        for periods, horizon, lengths in CLEAN
    ]
    parts: dict[bool, list[Examples]] = {False: [], True: []}
    for source in [*read_sources(folders, random), *made_up]:
        values = sum(map(len, source.series)) / source.horizon
        count = np.clip(len(source.series), 600, 5000) if source.futures else np.clip(25 * values**0.5, 300, 3000)
        parts[source.name in left_out] += examples_from(source, int(size * count), random)
    return [
        Examples(*(torch.from_numpy(np.concatenate(part)) for part in zip(*each, strict=True))) if each else None
        for each in parts.values()
    ]  # type: ignore[arg-type]


def train(examples: Examples, epochs: float) -> Network:
    network, count = Network(), len(examples.context)
    steps = int(epochs * count / BATCH)
    optimiser = torch.optim.AdamW(network.parameters(), RATE, weight_decay=DECAY, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, RATE, total_steps=steps, pct_start=0.1)
    for _ in range(steps):
        rows = torch.randint(count, (BATCH,))
        batch = Examples(*(part[rows] for part in examples))
        optimiser.zero_grad()
        sum(losses(network(batch), batch).values()).mean().backward()  # type: ignore[union-attr]
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1)
        optimiser.step()
        schedule.step()
    return network


@torch.no_grad()
def describe(network: Network, examples: Examples) -> str:
    step = max(len(examples.context) // 20_000, 1)
    batch = Examples(*(part[::step] for part in examples))
    return ", ".join(f"{name} {loss.mean():.4f}" for name, loss in losses(network(batch), batch).items())


@click.command()
@click.argument("folders", nargs=-1, required=True, type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--size", default=2.0, show_default=True, help="Scales the number of examples.")
@click.option("--epochs", default=8.0, show_default=True)
@click.option("--leave-out", multiple=True, metavar="SET", help="Score this set instead of training on it.")
@click.option("--seed", default=0, show_default=True)
@click.option(
    "--output", type=click.Path(dir_okay=False, path_type=Path), default=SHIPPED, help="Default: the shipped file."
)
def main(folders: list[Path], size: float, epochs: float, leave_out: tuple[str, ...], seed: int, output: Path) -> None:
    """Fit the blend's network to the long tables in FOLDERS. See training/sources.py for their index."""
    warnings.simplefilter("ignore", fastes.SeriesWarning)
    torch.set_num_threads(1)  # More would change the order of sums, and so the result.
    torch.manual_seed(seed)
    started = time.perf_counter()
    examples, held = make_examples(folders, size, set(leave_out), np.random.default_rng(seed))
    assert examples is not None
    click.echo(f"{len(examples.context):,} examples in {time.perf_counter() - started:.0f} s")
    network = train(examples, epochs)
    np.savez(output, **network.arrays())  # type: ignore[arg-type]
    click.echo(f"Trained by {time.perf_counter() - started:.0f} s. Losses: {describe(network, examples)}")
    if held is not None:
        click.echo(f"On the sets left out: {describe(network, held)}")


if __name__ == "__main__":
    main()
