"""What the Python test suites share: where the build is, and how to read its records."""

import gzip
import json
import os
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("TEST_BUILD_DIR", SOURCE / "build" / "release")).resolve()
# An installed tree to test in place of the build's own command and library.
PREFIX = Path(os.environ.get("TEST_PREFIX", BUILD)).resolve()
WARPTALLY = PREFIX / "bin" / "warptally"
LIBRARY = PREFIX / "lib" / "libwarptally.so"
# Where to import the Python package from. Once pip has installed it, its folder is such a tree.
PYTHON_PATH = PREFIX.parent if (PREFIX / "__init__.py").exists() else BUILD / "python"


class Records(list):
    """The records of one file, in order."""

    @classmethod
    def read(cls, path):
        content = Path(path).read_bytes()
        lines = (gzip.decompress(content) if Path(path).suffix == ".gz" else content).splitlines()
        return cls(map(json.loads, lines))

    def of(self, kind):
        return [record for record in self if record["type"] == kind]

    @property
    def launches(self):
        return sorted(self.of("launch"), key=lambda launch: launch["id"])

    @property
    def kernels(self):
        """The standing totals of each kernel, by bare name."""
        return {record["kernel"]: record for record in self.of("kernel")}

    @property
    def notices(self):
        return [record["code"] for record in self.of("notice")]
