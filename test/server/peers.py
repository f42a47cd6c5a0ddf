"""Running Java programs, and the manual's examples that are not SQL."""

import re
from pathlib import Path

from cluster import REPO

JAVA_SOURCES = Path(__file__).parent / "java"

# Without the optimizing compiler, which only slows a short run.
JAVA = ["java", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Dfile.encoding=UTF-8",
        "-cp", "/usr/share/java/guava.jar:/usr/share/java/postgresql.jar"]


def extract_code_blocks(page, language):
    blocks = re.findall(rf"^```{language}\n(.*?)^```", (REPO / page).read_text(), re.M | re.S)
    assert blocks, f"{page} has no {language} example"
    return blocks
