"""Evidence in, ranked hypotheses out: no I/O, no clock, no knowledge of any vendor. Start at engine.assess."""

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
