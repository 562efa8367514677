"""Check serving speed against published runs, with each publisher left out of the fit in turn.

python -m benchmarks.serving_speed [FOLDER] [--rows]
"""

import argparse
import json
from pathlib import Path

from benchmarks import fitting
from benchmarks.fitting import Result, Row
from benchmarks.sizing_accuracy import SPECS, model
from planner.sizing.job import Job
from planner.sizing.load import LoadEstimator
from planner.sizing.throughput import FITTED, SPREAD, ServingConstants

GUESSES = ServingConstants(
    bandwidth=0.7, compute=0.6, expert_compute=0.4, link=0.5, amd=0.7, wait_s=50e-6, dispatch=4
)


def runs(folder: Path) -> list[Row]:
    """Each run with what sizing makes of its model, GPUs and load. The layout is sizing's own choice."""
    rows = json.loads((folder / "throughput.json").read_text())
    for row in rows:
        is_here = (folder / "configs" / f"{row['config']}.json").exists()
        served, gpu = model(folder if is_here else folder.parent / "sizing", row["config"]), SPECS[row["gpu"]]
        tuned = row["precision"] != "bf16" and (row["engine"] == "TensorRT-LLM" or row["gpu"] == "MI300X")
        row["job"] = Job(
            precision=row["precision"],
            kv_precision=row["kv_dtype"] or ("fp8" if tuned else "bf16"),
            input_tokens=row["input_tokens"],
            output_tokens=row["output_tokens"],
            requests=row["concurrency"] or 1,
        )
        assert served.architecture
        estimator = LoadEstimator(served, served.architecture, row["job"])
        serving = estimator.at(gpu, row["gpus"])
        row |= {"served": served, "replicas": serving.replicas, "replica": estimator.replica(gpu, serving)}
    return rows


def ratio(constants: ServingConstants, row: Row) -> float:
    requests = -(-row["concurrency"] // row["replicas"]) if row["concurrency"] else row["replica"].most
    estimated = row["replicas"] * row["replica"].tokens_per_second(requests, constants)
    return estimated / row["output_tokens_per_second"]


def report(folder: Path, *, rows: bool) -> None:
    published = runs(folder)
    left_out = fitting.held_out(GUESSES, published, ratio)
    for publisher, results in left_out.items():
        print(fitting.summary(f"{publisher}, left out", results, SPREAD))
        for row, times in results if rows else ():
            load = (
                f"{row['input_tokens']} in, {row['output_tokens']} out, {row['concurrency'] or 'full load'}"
            )
            set_up = f"{row['gpus']} × {row['gpu']}, {row['precision']}"
            print(f"    {row['model']:32} {set_up:22} {load:32} {times:.2f}")
    print(fitting.summary("All, each left out", [each for own in left_out.values() for each in own], SPREAD))
    print(fitting.summary("All, as shipped", [Result(row, ratio(FITTED, row)) for row in published], SPREAD))
    fitted = fitting.fit(GUESSES, published, ratio)
    print("Fitted to all:", ", ".join(f"{name}={value:.2g}" for name, value in fitted._asdict().items()))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Check serving speed against published runs.")
    parser.add_argument("folder", nargs="?", type=Path, default=Path("../shared/speed"))
    parser.add_argument("--rows", action="store_true", help="print every run's estimate ÷ measurement")
    arguments = parser.parse_args()
    if not (arguments.folder / "throughput.json").is_file():
        parser.error(f"{arguments.folder} holds no throughput.json")
    report(arguments.folder, rows=arguments.rows)
