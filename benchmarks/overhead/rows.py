"""What is compared: each row is one workload under several tools, with its targets."""

from dataclasses import dataclass
from typing import Literal

# What `-m efficiency` collects.
EFFICIENCY = [
    f"smsp__sass_{counter}_mem_global_op_{operation}.sum"
    for operation in ("ld", "st", "ldgsts", "red", "atom")
    for counter in ("data_bytes", "l1tex_t_sectors_pipe_lsu")
]
# Five passes on GH100.
FIVE_PASSES = [
    *EFFICIENCY[:4],
    "gpu__time_duration.sum",
    "dram__bytes_read.sum",
    "dram__bytes_write.sum",
    "l1tex__t_sector_hit_rate.pct",
    "lts__t_sector_hit_rate.pct",
    "sm__warps_active.avg.pct_of_peak_sustained_active",
    "sm__inst_executed.sum",
    "sm__inst_issued.sum",
    *(
        f"sm__inst_executed_pipe_{pipe}.sum"
        for pipe in ("adu", "alu", "cbu", "fma", "fp64", "lsu", "tex", "uniform", "xu")
    ),
]
PIPES = [
    f"sm__{counter}.avg.pct_of_peak_sustained_active"
    for counter in (
        *(
            f"inst_executed_pipe_{pipe}"
            for pipe in ("adu", "cbu", "fma_type_fp16", "lsu", "tex", "uniform", "xu")
        ),
        *(f"pipe_{pipe}_cycles_active" for pipe in ("alu", "fma", "fp64", "tensor", "tma")),
    )
]
MODULES, KERNELS_EACH = 60, 100


@dataclass(frozen=True)
class Case:
    """One tool on one workload."""

    name: str
    tool: Literal["native", "bare trace", "ncu", "torch.profiler", "warptally"]
    options: str = ""
    timed: int = 1  # launches or steps, or seconds in a row that goes by the clock
    # How many launches the tool must have measured by the end: all, some, none, or some in the
    # warm-up and none after it.
    measures: Literal["all", "some", "none", "warm-up"] = "some"
    passes: int | None = None
    most_repeats: int = 100
    limit_seconds: int = 60


@dataclass(frozen=True)
class Target:
    """The best of `cases` is at most `limit`: as a multiple of `against`, or else in the row's unit.

    With `above`, that case's cost is first taken from both sides.
    """

    cases: tuple[str, ...]
    limit: float
    against: str | None = "native"
    above: str | None = None


@dataclass(frozen=True)
class Row:
    name: str
    title: str
    method: str
    workload: Literal["tiny", "streaming", "long", "threads", "distinct", "train", "resnet", "generate"]
    quantity: Literal["launch", "step", "process", "memory"]
    cases: list[Case]
    targets: list[Target]
    warm_up: int = 0
    threads: int = 1
    by_clock: bool = False
    precision: Literal["float32", "bfloat16"] = "float32"


def native(timed: int = 1, most_repeats: int = 100) -> Case:
    return Case("native", "native", timed=timed, most_repeats=most_repeats)


def bare_trace(timed: int, most_repeats: int = 100) -> Case:
    return Case("CUPTI's tracing with no tool", "bare trace", timed=timed, most_repeats=most_repeats)


def ncu(timed: int = 1, most_repeats: int = 2, metrics: list[str] = EFFICIENCY, limit: int = 60) -> Case:
    options = f"--metrics {','.join(metrics)}"
    return Case("ncu", "ncu", options, timed, "all", most_repeats=most_repeats, limit_seconds=limit)


def ncu_sampled(timed: int, limit: int = 45) -> Case:
    options = f"--metrics {','.join(EFFICIENCY)} --filter-mode per-launch-config --launch-count 1"
    return Case("ncu, first of each shape", "ncu", options, timed, most_repeats=1, limit_seconds=limit)


def defaults(timed: int = 1, most_repeats: int = 100) -> Case:
    return Case("defaults", "warptally", "", timed, most_repeats=most_repeats)


def every_launch(engine: str, timed: int = 1, most_repeats: int = 100) -> Case:
    options = f"--engine {engine} --sample all"
    return Case(f"{engine}, all", "warptally", options, timed, "all", most_repeats=most_repeats)


def five_passes(metrics: list[str]) -> list[Case]:
    ours = Case("counters, all", "warptally", f"--sample all -m {','.join(metrics)}", 20, "all", passes=5)
    return [ours, ncu(10, metrics=metrics)]


def for_a_minute(name: str, title: str, workload: Literal["train", "generate"], limit: float) -> Row:
    cases = [
        Case("defaults", "warptally", "", 60, limit_seconds=90),
        Case("native", "native", timed=60, limit_seconds=90),
    ]
    method = "As many steps as fit, with every measured launch among them. Left out: building the model."
    return Row(name, title, method, workload, "step", cases, [Target(("defaults",), limit)], by_clock=True)


def on_threads(threads: int, launches: int) -> Row:
    return Row(
        f"threads-{threads}",
        f"Tiny launches for about 5 s, on {threads} threads",
        "Timed from the first launch, with all set-up in it. Left out: CUDA's start.",
        "threads",
        "launch",
        [native(launches), defaults(launches)],
        [Target(("defaults",), 1.25)],
        threads=threads,
    )


ROWS = [
    Row(
        "tiny",
        "Tiny launches",
        "One block copies 256 floats. Left out: CUDA's start and the first 4 launches.",
        "tiny",
        "launch",
        [
            native(100_000),
            bare_trace(100_000),
            defaults(100_000),
            Case("timing alone", "warptally", "-m none", 100_000, "none"),
            Case("filtered out", "warptally", "-k opening", 100_000, "warm-up"),
            every_launch("counters", 2_000),
            every_launch("instrument", 50_000),
            ncu(100),
            ncu_sampled(5_000),
        ],
        [
            Target(("defaults",), 1.35),
            Target(("timing alone",), 1.35),
            Target(("filtered out",), 1.6),
            Target(("counters, all",), 1 / 15, "ncu"),
            Target(("counters, all",), 1 / 30, "ncu"),
            Target(("instrument, all",), 3),
            Target(("instrument, all",), 2),
            Target(("instrument, all",), 1 / 300, "ncu"),
            Target(("instrument, all",), 1 / 1000, "ncu"),
        ],
        warm_up=3,
    ),
    Row(
        "passes",
        "Tiny launches, with metrics that take five passes",
        "Both tools get the same PerfWorks names. Left out: CUDA's start and the first 2 launches.",
        "tiny",
        "launch",
        five_passes(FIVE_PASSES),
        [Target(("counters, all",), 1 / 3, "ncu")],
        warm_up=1,
    ),
    Row(
        "passes-hardware",
        "Tiny launches, with five passes of hardware counters alone",
        "The PerfWorks names of `-m pipes` on GH100. Left out: CUDA's start and the first 2 launches.",
        "tiny",
        "launch",
        [native(100_000), *five_passes(PIPES)],
        [Target(("counters, all",), 1 / 3, "ncu")],
        warm_up=1,
    ),
    Row(
        "passes-memory",
        "The same passes of a streaming kernel, with 2.7 GB to save and restore",
        "Left out: CUDA's start and the first 2 launches.",
        "streaming",
        "launch",
        [native(20), *five_passes(PIPES)],
        [],
        warm_up=1,
    ),
    Row(
        "training",
        "PyTorch training, 1,000 steps",
        "Timed from the first step, with every measured launch in it. Left out: building the model.",
        "train",
        "step",
        [
            native(1000, most_repeats=2),
            bare_trace(1000, 1),
            defaults(1000, most_repeats=2),
            ncu_sampled(1000, limit=300),
        ],
        [Target(("defaults",), 1.3), Target(("defaults",), 1.1)],
    ),
    for_a_minute("minute", "PyTorch training, for a minute", "train", 1.03),
    for_a_minute("decoder", "An eager decoder of the transformers package, for a minute", "generate", 1.05),
    on_threads(1, 1_100_000),
    on_threads(4, 2_500_000),
    on_threads(16, 2_500_000),
    Row(
        "step",
        "A PyTorch step, with every launch measured",
        "Left out: building the model, and the first 2 steps.",
        "train",
        "step",
        [native(50), every_launch("instrument", 20), every_launch("counters", 3, 1), ncu(1, most_repeats=1)],
        [Target(("instrument, all",), 10), Target(("instrument, all",), 5)],
        warm_up=2,
    ),
    Row(
        "step-bf16",
        "The same step in bfloat16, whose matrix products load by TMA and so run almost unpatched",
        "Left out: building the model, and the first 2 steps.",
        "train",
        "step",
        [native(50), every_launch("instrument", 20)],
        [Target(("instrument, all",), 10), Target(("instrument, all",), 5)],
        warm_up=2,
        precision="bfloat16",
    ),
    Row(
        "streaming",
        "A streaming kernel of about 1 ms, 1,000 launches",
        "Timed from the first launch, with every measured launch in it. Left out: CUDA's start.",
        "streaming",
        "launch",
        [native(1000), bare_trace(1000), defaults(1000), ncu_sampled(1000)],
        [Target(("defaults",), 1.15)],
    ),
    Row(
        "long",
        "A streaming kernel of about 100 ms, 30 launches",
        "Timed from the first launch, with every measured launch in it. Left out: CUDA's start.",
        "long",
        "launch",
        [native(30), defaults(30), Case("instrument", "warptally", "--engine instrument", 30)],
        [Target(("defaults",), 1.6)],
    ),
    Row(
        "resnet",
        "ResNet-50 training, 40 steps",
        "Timed from the first step, with every measured launch in it. Left out: building the model.",
        "resnet",
        "step",
        [native(40), defaults(40)],
        [Target(("defaults",), 1.5)],
    ),
    Row(
        "sites",
        "The same, with the line of Python behind each launch",
        "torch.profiler records stacks, and its time includes its stop.",
        "resnet",
        "step",
        [
            native(40),
            Case("sites", "warptally", "--sites", 40),
            Case("torch.profiler", "torch.profiler", timed=40),
        ],
        [Target(("sites",), 1, "torch.profiler")],
    ),
    Row(
        "unmeasured",
        "The streaming kernel's unmeasured launches, under the instrumenting engine",
        "Launches 201 to 380, after the first alone was measured.",
        "streaming",
        "launch",
        [
            native(180),
            Case("instrument", "warptally", "--engine instrument --sample first:1", 180, "warm-up"),
        ],
        [Target(("instrument",), 1.05)],
        warm_up=200,
    ),
    Row(
        "instrumented",
        "The streaming kernel, with every launch instrumented",
        "Left out: CUDA's start and the first 4 launches.",
        "streaming",
        "launch",
        [
            native(20),
            every_launch("instrument", 20),
            Case("with lines", "warptally", "--engine instrument --sample all --lines", 20, "all"),
        ],
        [],
        warm_up=3,
    ),
    Row(
        "distinct",
        "6,000 distinct kernels, once each",
        f"The whole command, with nothing left out. The kernels come as {MODULES} cubins.",
        "distinct",
        "process",
        [native(0), every_launch("counters", 0, 1), every_launch("instrument", 0), ncu(0, 1, limit=240)],
        [Target(("counters, all", "instrument, all"), 1 / 20, "ncu")],
    ),
    Row(
        "startup",
        "One kernel",
        "The whole command, with nothing left out.",
        "tiny",
        "process",
        [native(), defaults(), every_launch("instrument"), ncu(most_repeats=100)],
        [Target(("defaults",), 1 / 3, "ncu", above="native")],
    ),
    Row(
        "memory",
        "Host memory, over 6,000 distinct kernels and 50,000 tiny launches",
        "The peak of the heap blocks that libwarptally's code asked for, plus its resident pages, plus all "
        "pinned and shared memory above the native run's. Peak RSS also holds NVIDIA's libraries.",
        "distinct",
        "memory",
        [native(50_000, 1), defaults(50_000, 1), every_launch("instrument", 50_000, 1)],
        [Target((case,), 64, None, above="native") for case in ("defaults", "instrument, all")],
    ),
]
