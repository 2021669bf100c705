"""Synthetic files in other tools' formats. None of these times was measured.

Each of WRITERS takes {size: microseconds of each repetition}.
"""

import csv
import io
import json
import statistics

GOOGLE_HEADER = (
    "name,iterations,real_time,cpu_time,time_unit,bytes_per_second,items_per_second,label,"
    "error_occurred,error_message"
)
CUTLASS_HEADER = (
    "Problem,Provider,OperationKind,Operation,Disposition,Status,gemm_kind,m,n,k,A,B,C,D,alpha,"
    "beta,split_k_slices,op_class,accum,cta_m,Bytes,Flops,Flops/Byte,Runtime,GB/s,GFLOPs"
)


def google_row(name, time, unit="us", **more):
    row = {"name": name, "run_type": "iteration", "iterations": 1000, "real_time": time}
    return row | {"cpu_time": 7, "time_unit": unit} | more


def google_rows(name, times, only_aggregates=False, **more):
    rows = [] if only_aggregates else [google_row(name, time, **more) for time in times]
    if len(times) > 1:
        found = {"mean": statistics.fmean(times), "median": statistics.median(times)}
        found["stddev"] = statistics.stdev(times)
        found["cv"] = found["stddev"] / found["mean"]
        marks = {"run_type": "aggregate", "iterations": len(times)}
        rows += [
            google_row(f"{name}_{kind}", value, aggregate_name=kind, **marks, **more)
            for kind, value in found.items()
        ]
    return rows


def google_json(*rows, **context):
    return json.dumps({"context": context, "benchmarks": rows}, indent=1)


def google_csv(*rows, counters=()):
    text = io.StringIO()
    text.write("2031-02-03T04:05:06+00:00\nRun on (8 X 3000.5 MHz CPU s)\n")
    text.write("Load Average: 0.10, 0.20, 0.30\n")
    names = [*GOOGLE_HEADER.split(","), *counters]
    writer = csv.DictWriter(text, names, extrasaction="ignore", lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def nvbench_state(name, axes=None, **summaries):
    """In a summary's tag, __ stands for a slash."""

    def data(value):
        return [{"name": "filename" if isinstance(value, str) else "value", "value": str(value)}]

    return {
        "name": name,
        "axis_values": [{"name": key, "value": str(value)} for key, value in (axes or {}).items()],
        "summaries": [
            {"tag": "nv/" + tag.replace("__", "/"), "data": data(value)}
            for tag, value in summaries.items()
        ],
    }


def nvbench_cold(size, times, **more):
    mean = statistics.fmean(times)
    return nvbench_state(
        f"Device=0 N={size}",
        {"N": size},
        cold__sample_size=len(times),
        cold__time__cpu__mean=1.0,
        cold__time__gpu__mean=mean / 1e6,
        cold__time__gpu__stdev__relative=statistics.stdev(times) / mean,
        batch__time__gpu__mean=2.0,
        **more,
    )


def nvbench_json(*states, major=1):
    meta = {"version": {"json": {"major": major}, "nvbench": {"string": "0.1.0"}}}
    benchmarks = [{"name": "tile", "states": states}]
    document = {"meta": meta, "devices": [{"id": 0, "name": "Card X"}], "benchmarks": benchmarks}
    return json.dumps(document, indent=1)


def pytest_entry(size, times, with_data=True, **changes):
    seconds = [time / 1e6 for time in times]
    first, median, third = statistics.quantiles(seconds, method="inclusive")
    stats = {"mean": statistics.fmean(seconds), "stddev": statistics.stdev(seconds)}
    stats |= {"median": median, "q1": first, "q3": third, "rounds": len(times), "iterations": 50}
    return {
        "name": f"test_tile[{size}]",
        "fullname": f"t.py::test_tile[{size}]",
        "params": {"n": size},
        "stats": stats | ({"data": seconds} if with_data else {}) | changes,
    }


def pytest_json(*entries, **top):
    return json.dumps({"machine_info": {}, "benchmarks": entries, **top}, indent=1)


def cutlass_row(m, time, kernel="cutlass_a", state="passed,success", split=1, accum="f32"):
    return (
        f"1,CUTLASS,gemm,{kernel},{state},universal,{m},50,100,f16:row,f16:column,f16:row,f16:row,"
        f"1,0,{split},tensorop,{accum},128,4000,{2 * m * 50 * 100},3,{time / 1e3},1,1"
    )


def cutlass_csv(*rows):
    return "\n".join([CUTLASS_HEADER, *rows, ""])


def _google(cases, **options):
    return [row for n, ts in cases.items() for row in google_rows(f"BM_tile/{n}", ts, **options)]


def _triton(unit, value):
    return lambda cases: (
        f"N,Triton ({unit})\n"
        + "".join(f"{n:.6f},{value(statistics.median(times)):.6f}\n" for n, times in cases.items())
    )


WRITERS = {
    "google json": lambda cases: google_json(*_google(cases)),
    "google csv": lambda cases: google_csv(*_google(cases)),
    "google json aggregates": lambda cases: google_json(*_google(cases, only_aggregates=True)),
    "google csv aggregates": lambda cases: google_csv(*_google(cases, only_aggregates=True)),
    "nvbench": lambda cases: nvbench_json(*(nvbench_cold(*case) for case in cases.items())),
    "pytest": lambda cases: pytest_json(*(pytest_entry(*case) for case in cases.items())),
    "pytest saved": lambda cases: pytest_json(*(pytest_entry(*c, False) for c in cases.items())),
    "cutlass": lambda cases: cutlass_csv(
        *(cutlass_row(m, statistics.median(times)) for m, times in cases.items())
    ),
    "triton time": _triton("ms", lambda time: time / 1e3),
    "triton rate": _triton("TFLOPS", lambda time: 1e4 / time),
}
