"""Each release of each trial as a subject, such as `subjects.py#vllm-unified-0.35.0`."""

from typing import Any

from trials import COMMON, TRIALS

import scissorhands


def declared_subjects() -> dict[str, Any]:
    subjects = {}
    for trial in TRIALS:
        for release in trial.releases:
            name = trial.subject_name(release)
            declaration: dict[str, Any] = {**COMMON, **trial.declared}
            subjects[name] = scissorhands.attention(name=name, **declaration)(trial.kernel(release))
    return subjects


globals().update(declared_subjects())
