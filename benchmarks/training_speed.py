"""Fit the training speed model to published runs, and test it on each publisher left out in turn.

python -m benchmarks.training_speed [FOLDER] [--rows]
"""

import argparse
import json
from dataclasses import replace
from pathlib import Path
from statistics import median

from benchmarks import sizing_accuracy
from benchmarks.fitting import Result, Row, fit, held_out, median_error
from benchmarks.sizing_accuracy import SPECS, WHOLE_RUN_GPUS, gpu
from planner.sizing.cost import Supply
from planner.sizing.job import Job
from planner.sizing.model import Model
from planner.sizing.numbers import GB, GIB
from planner.sizing.options import Sizing
from planner.sizing.restarts import restarts
from planner.sizing.training import Training
from planner.sizing.training_speed import FITTED, TrainingConstants, spread, token_time

START = TrainingConstants(0.5, 0.5, 30, 30)
LAYOUT = ("tensor_parallel", "pipeline_parallel", "context_parallel", "expert_parallel", "sharding")
PUBLISHERS = {
    "meta-llama": "Meta",
    "deepseek-ai": "DeepSeek",
    "foundation-model-stack": "IBM",
    "pytorch": "PyTorch",
    "NVIDIA-NeMo": "NVIDIA",
    "mosaicml": "MosaicML",
    "PyTorch and Nebius": "PyTorch",  # the same trainer, so it must be left out with it
}
# This card has HBM2e, and is held to 500 W of the usual 700. Power goes with about the cube of the clock.
SLOWER_CARDS: dict[str, Row] = {"H100-96GB": {"bandwidth_tb_s": 2.4, "bf16_tflops": 884, "fp8_tflops": 1769}}
# The rows do not say so, but this trainer's recipes run Adam on BF16 weights, with a fused loss.
RECIPES: dict[str, Row] = {"NeMo Automodel": {"states": "bf16", "chunked_loss": True}}


def cluster_runs(folder: Path) -> list[Row]:
    rows = json.loads((folder / "speed" / "cluster_training.json").read_text())
    return [_prepared(folder, row | {"method": "full", "cluster": True}, row["publisher"]) for row in rows]


def other_runs(folder: Path) -> list[Row]:
    """The runs of the sizing data. A whole run gives the speed that its total implies."""
    return [
        _prepared(folder, row | {"cluster": False}, row["source"].split("/")[3])
        for row in sizing_accuracy.measured(folder / "sizing")["training_runs"]
    ]


def _prepared(folder: Path, row: Row, publisher: str) -> Row:
    """The row with its job as a customer would ask it: the context and the precision, and no layout."""
    if config := row["config"]:
        is_new = (folder / "speed" / "configs" / f"{config}.json").exists()
        model = sizing_accuracy.model(folder / ("speed" if is_new else "sizing"), config)
    else:
        model = Model("", row["parameters"])
    precision = (row["precision"] or "bf16").removeprefix("mx").removeprefix("nv")
    job = Job(
        row["method"].replace("full", "pretrain"), context=row["sequence_length"], train_precision=precision
    )
    sizing, spec = Sizing(model, job), replace(gpu(row), **SLOWER_CARDS.get(row["gpu"], {}))
    layout = sizing.layout(spec, row["gpus"] or WHOLE_RUN_GPUS)
    if not (speed := row["tokens_per_second_per_gpu"]):
        stops = restarts(14 * model.parameters, layout.gpus)
        speed = row["tokens"] / row["gpu_hours"] / 3600 * (1 + stops.share)
    row |= {"speed": speed, "precision": precision}
    return row | {
        "publisher": PUBLISHERS.get(publisher, publisher),
        "sizing": sizing,
        "spec": spec,
        "layout": layout,
    }


def speed_ratio(constants: TrainingConstants, row: Row) -> float:
    sizing = row["sizing"]
    seconds = token_time(sizing.model, sizing.job, row["spec"], row["layout"], constants).seconds
    return 1 / seconds / row["speed"]


def share_inside(results: list[Result]) -> float:
    spreads = ((ratio, spread(row["sizing"].job, row["spec"])) for row, ratio in results)
    return sum(1 / most <= ratio <= most for ratio, most in spreads) / len(results)


def summary(title: str, results: list[Result]) -> str:
    return (
        f"{title:16} {len(results):3} runs, median error {median_error(results):4.0%}, "
        f"inside the range {share_inside(results):4.0%}, "
        f"median estimate {median(result.ratio for result in results):.2f} × measured"
    )


def memory(row: Row, *, stated: bool) -> Training:
    """The estimate for a cluster run, in the layout that it states or in the one that sizing chooses."""
    job, spec = row["sizing"].job, row["spec"]
    if stated:
        settings = {name: row[name] for name in LAYOUT} | RECIPES.get(row["framework"], {})
        job = replace(job, batch=row["micro_batch"] or 1, **settings)
    elif row["gpu"].startswith("H100"):
        spec = SPECS["H100"]  # even where the run had a card with more memory
    detailed = Sizing(row["sizing"].model, job).on(Supply(spec), row["gpus"]).detailed
    assert isinstance(detailed, Training)
    return detailed


def report(folder: Path, *, rows: bool) -> None:
    clusters = cluster_runs(folder)
    runs = clusters + other_runs(folder)
    for title, stated in (("as published", True), ("chosen", False)):
        fitting = sum(memory(row, stated=stated).fits for row in clusters)
        print(f"cluster runs that fit, with the layout {title}: {fitting} of {len(clusters)}")
    shares = sorted(
        memory(row, stated=True).peak_bytes_per_gpu
        / (row["peak_memory"] * (GIB if row["peak_memory_kind"].startswith("GiB") else GB))
        for row in clusters
        if row["peak_memory"]
    )
    print("peak ÷ the memory that was logged:", *(f"{share:.2f}" for share in shares))
    print("\nconstants, in use and fitted again:")
    for name, used, fitted in zip(
        TrainingConstants._fields, FITTED, fit(START, runs, speed_ratio), strict=True
    ):
        print(f"    {name:28} {used:7.3g} {fitted:7.3g}")
    in_use = [Result(row, speed_ratio(FITTED, row)) for row in runs]
    by_publisher = held_out(START, runs, speed_ratio)
    left_out = [result for results in by_publisher.values() for result in results]
    for title, results in (("with the constants in use", in_use), ("with its publisher left out", left_out)):
        print(f"\neach run {title}:")
        print(summary("cluster runs", [each for each in results if each.row["cluster"]]))
        print(summary("other runs", [each for each in results if not each.row["cluster"]]))
    for publisher, results in by_publisher.items():
        print(summary(publisher, results))
        for row, ratio in results if rows else ():
            set_up = f"{row['layout'].gpus:6} × {row['gpu']}"
            print(f"    {row['model']:28} {set_up:20} {row['precision']:5} {ratio:.2f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Check training speed and layouts against published runs.")
    parser.add_argument("folder", nargs="?", type=Path, default=Path("../shared"))
    parser.add_argument("--rows", action="store_true", help="print every run")
    arguments = parser.parse_args()
    if not (arguments.folder / "speed" / "cluster_training.json").is_file():
        parser.error(f"{arguments.folder} holds no speed/cluster_training.json")
    report(arguments.folder, rows=arguments.rows)
