"""Secret detection: scores on the samples, and CPU time and matches on real traces."""

import argparse
import time
from pathlib import Path

from benchmarks.measure import print_metrics
from dig_tag.model.secret_detection import find_secrets, may_contain_secret
from tests.secret_samples import (
    LOOKALIKE_TEMPLATES,
    SECRET_TEMPLATES,
    expand_templates,
    find_leaked_values,
)

SEED_COUNT = 20


def remove_secrets(text):
    data = bytearray(text.encode())
    for start, end in find_secrets(bytes(data)):
        data[start:end] = bytes(end - start)
    return data.decode()


def score_samples():
    """The rules were fitted to these samples, so this shows only the effect of random values."""
    secrets, lookalikes = (
        [sample for seed in range(SEED_COUNT) for sample in expand_templates(templates, seed)]
        for templates in (SECRET_TEMPLATES, LOOKALIKE_TEMPLATES)
    )
    found = sum(not find_leaked_values(sample, remove_secrets(sample.text)) for sample in secrets)
    kept = sum(remove_secrets(sample.text) == sample.text for sample in lookalikes)
    return {
        "secrets_found": round(found / len(secrets), 4),
        "lookalikes_kept": round(kept / len(lookalikes), 4),
    }


def scan_directories(directories, show_matches):
    paths = sorted(path for directory in directories for path in directory.rglob("*.json*"))
    byte_count, cpu_seconds, contexts = 0, 0.0, {}
    for path in paths:
        data = path.read_bytes()
        started = time.process_time()
        offsets = list(find_secrets(data)) if may_contain_secret(data) else []
        cpu_seconds += time.process_time() - started
        byte_count += len(data)
        for start, end in offsets:
            contexts.setdefault(data[start:end], data[max(start - 50, 0) : start])
    figures = {
        "megabytes": round(byte_count / 1e6, 1),
        "cpu_seconds": round(cpu_seconds, 2),
        "distinct_secrets": len(contexts),
    }
    if show_matches:
        figures["text_before_each"] = [text.decode(errors="replace") for text in contexts.values()]
    return figures


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directories", type=Path, nargs="*")
    parser.add_argument("--show", action="store_true", help="print the text before each secret")
    arguments = parser.parse_args()
    traces = scan_directories(arguments.directories, arguments.show)
    print_metrics({"traces": traces, "samples": score_samples()})


if __name__ == "__main__":
    main()
