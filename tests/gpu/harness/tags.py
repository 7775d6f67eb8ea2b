"""Reads back the tags of the kernels in programs/tagged.h."""


def tag_of(launch):
    """The launch's tag. Where its counters fit no tag, they or their reasons come back, to be shown."""
    if not launch["measured"]:
        return launch.get("missing", {}).get("gld_efficiency", "not_measured")
    counters = launch["counters"]
    tag = (counters["gld_sectors"] or 0) // 8
    expected = {
        "gld_requested_bytes": 128 * tag,
        "gld_sectors": 8 * tag,
        "gst_requested_bytes": 128 * tag,
        "gst_sectors": 4 * tag,
    }
    return tag if expected.items() <= counters.items() else str(counters)


def launches_of(records, kernel):
    return [launch for launch in records.launches if launch["kernel"] == kernel]


def tags(records, kernel):
    """The tags of the kernel's launch records, in order."""
    return [tag_of(launch) for launch in launches_of(records, kernel)]


def all_tags(records):
    return {kernel: tags(records, kernel) for kernel in {launch["kernel"] for launch in records.launches}}
