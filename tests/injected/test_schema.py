"""The schema that every file of this suite is held to refuses what it should, and matches its page."""

import re

import jsonschema
from support import SOURCE
from support.fake_gpu import SCHEMA

PAGE = (SOURCE / "docs" / "records.md").read_text()


def first_column(heading):
    section = PAGE.split(f"\n## {heading}\n")[1].split("\n## ")[0]
    return set(re.findall(r"`(\w+)`", " ".join(re.findall(r"^\|(.*?)\|", section, re.MULTILINE))))


def test_the_schema_has_the_types_and_reasons_of_the_page():
    jsonschema.Draft202012Validator.check_schema(SCHEMA)
    assert {case["if"]["properties"]["type"]["const"] for case in SCHEMA["allOf"]} == first_column("Types")
    assert set(SCHEMA["$defs"]["missing"]["additionalProperties"]["enum"]) == first_column("Reasons")


def test_the_schema_allows_additions_and_refuses_damage(counters):
    (launch,) = counters.run("launch a").launches
    is_valid = jsonschema.Draft202012Validator(SCHEMA).is_valid
    assert is_valid(launch | {"new_field": 1})
    assert is_valid({"type": "new_type"})
    for damage in [
        {"id": -1},
        {"grid": [1]},
        {"metrics": {"m": "1"}},
        {"missing": {"m": "why"}},
        {"type": "end"},
    ]:
        assert not is_valid(launch | damage), damage
