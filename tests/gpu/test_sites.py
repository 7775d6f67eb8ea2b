"""--sites, on scripts/with_sites.py and on a program that calls Thrust."""

from gpu.harness.runs import json_of, needs, profile, scenarios, script
from support import SOURCE

SCRIPT = SOURCE / "tests" / "gpu" / "scripts" / "with_sites.py"
THRUST = SOURCE / "tests" / "gpu" / "programs" / "with_thrust.cu"


def line_of(path, mark):
    return next(n for n, text in enumerate(path.read_text().splitlines(), 1) if text.endswith(f" {mark}"))


def sites(name, command, engine="counters"):
    run = profile(name, command, "--sites", engine=engine)
    return json_of("report", *run.files, "--by", "site")


def assert_planted_leads(rows):
    first = rows[0]
    assert (first["site_file"], first["site_line"]) == (str(SCRIPT), line_of(SCRIPT, "planted"))
    assert (first["op"], first["launches"]) == ("aten::copy_", 5)
    assert first["gld_efficiency"] < 20


@needs("torch")
def test_a_planted_copy_is_named_by_its_line(engine):
    assert_planted_leads(sites("eager", script(SCRIPT.name, "eager"), engine))


@needs("torch")
def test_a_planted_copy_in_a_graph_is_named_by_the_line_of_its_capture():
    assert_planted_leads(sites("in_graph", script(SCRIPT.name, "in_graph"), "instrument"))


@needs("torch")
def test_the_slowest_node_has_the_planted_line_under_the_counters_too():
    copies = [row for row in sites("in_graph", script(SCRIPT.name, "in_graph")) if row["op"] == "aten::copy_"]
    slowest = max(copies, key=lambda row: row["total_ns"])
    assert (len(copies), slowest["site_line"]) == (3, line_of(SCRIPT, "planted"))


@needs("torch", "triton")
def test_compiled_code_is_named_by_its_function_and_backward_by_its_node():
    rows = sites("compiled", script(SCRIPT.name, "compiled", "backward"))
    assert (str(SCRIPT), "transposed") in {(row["site_file"], row["site_function"]) for row in rows}
    assert "MulBackward0" in {row["op"] for row in rows}


def test_a_line_that_calls_thrust_is_named(engine):
    rows = sites("with_thrust", scenarios("with_thrust"), engine)
    assert {(row["site_file"], row["site_line"]) for row in rows} == {
        (str(THRUST), line_of(THRUST, mark)) for mark in ["made", "filled"]
    }
