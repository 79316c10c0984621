"""Evidence in, ranked hypotheses out, with no knowledge of any vendor. Start at engine.assess.

The engine has no I/O and no clock. intake.py checks what clients submit, store.py keeps it, and history.py
looks through what is kept.
"""

CATEGORIES = (
    "application_logs",
    "infrastructure_events",
    "deployment_events",
    "alert_events",
    "metrics",
    "trace_events",
    "configuration_changes",
    "network_events",
    "database_events",
    "security_events",
    "human_context",
    "custom",
)
CHANGE_CATEGORIES = ("deployment_events", "configuration_changes")
