"""The kinds of cause: what each claims, where it shows, what it leads to, and what to do about it."""

from __future__ import annotations

from typing import NamedTuple

DEPLOY = "deployment-caused"
DEPLOY_CLEARED = "deployment-unrelated"
CONFIG = "configuration-change"
FLAG = "feature-flag-failure"
PROCESS_DOWN = "process-down"
CODE_FAULT = "code-fault"
UNKNOWN = "unknown"


class Cause(NamedTuple):
    statement: str
    categories: tuple[str, ...]  # where it shows, the most telling first
    produces: frozenset[str]  # kinds that can be mere symptoms of this one
    next_check: str
    short_term: tuple[str, ...]
    long_term: tuple[str, ...]


def _cause(statement: str, *, shows: str, produces: str = "", check: str, now: str, later: str) -> Cause:
    return Cause(statement, tuple(shows.split()), frozenset(produces.split()), check, _steps(now), _steps(later))


def _steps(text: str) -> tuple[str, ...]:
    return tuple(text.split(" | "))


_CALLERS = "dependency-failure load-balancer-failure kubernetes-failure messaging-failure process-down code-fault "
_STRAIN = _CALLERS + "resource-exhaustion database-saturation "
USUAL_SYMPTOMS = frozenset((_STRAIN + "capacity-planning").split())  # more often the result of something else
_OUTAGE = _CALLERS + "cache-failure database-saturation network-failure "
_ANY_SETTING = (
    _STRAIN + "network-failure dns-failure auth-failure cache-failure capacity-planning container-failure "
    "observability-failure lock-contention storage-failure "
)

CAUSES = {
    DEPLOY: _cause(
        "A release introduced the fault.",
        shows="deployment_events application_logs metrics",
        produces=_STRAIN + "cache-failure",
        check="Compare errors on the old and the new version, or roll back and watch whether they stop.",
        now="Roll back to the last good version and hold further rollouts.",
        later="Add a test for the fault. | Release through a canary that rolls back by itself on errors or latency.",
    ),
    DEPLOY_CLEARED: _cause(
        "The release came after the onset, so the cause lies elsewhere.",
        shows="deployment_events application_logs metrics",
        check="Look at what changed or failed in the minutes before the first symptom.",
        now="Do not count on a rollback: gather logs and metrics from before the onset.",
        later="Mark releases on dashboards, so that their order against symptoms is plain.",
    ),
    CONFIG: _cause(
        "A configuration change introduced the fault.",
        shows="configuration_changes application_logs",
        produces=_ANY_SETTING,
        check="Diff the configuration in force against the last good one, and compare its time with the onset.",
        now="Revert the setting and confirm that every instance has reloaded it.",
        later="Validate configuration before it is applied. | Review and stage settings as you do code.",
    ),
    FLAG: _cause(
        "A feature flag change exposed a faulty path.",
        shows="configuration_changes application_logs metrics",
        produces=_STRAIN + "configuration-change cache-failure performance-regression deployment-caused "
        "lock-contention api-contract-failure",
        check="Read the flag audit log, and compare requests with the flag on and off.",
        now="Put the flag back to its previous state.",
        later="Ramp flags in steps guarded by error rates. | Test both sides of each flag and remove old ones.",
    ),
    "performance-regression": _cause(
        "The code or a query became slower for the same work.",
        shows="trace_events metrics deployment_events",
        produces=_STRAIN + "deployment-caused capacity-planning",
        check="Compare profiles, traces or query plans from before and after, at equal traffic.",
        now="Revert the slow path or restore the old plan, and add capacity until then.",
        later="Gate releases on latency and query counts with production-sized data.",
    ),
    "api-contract-failure": _cause(
        "A producer and its consumer disagree on a format.",
        shows="application_logs deployment_events trace_events",
        produces=_CALLERS + "deployment-caused external-outage",
        check="Compare a failing payload with the schema that its reader expects.",
        now="Restore the old format, or make the reader accept both. | Replay what was rejected.",
        later="Run contract and schema-compatibility tests in CI. | Version breaking changes.",
    ),
    "human-error": _cause(
        "A manual action had an unintended effect.",
        shows="human_context security_events infrastructure_events",
        produces=_ANY_SETTING + "configuration-change data-corruption infrastructure-failure deployment-caused "
        "dr-failover-failure regional-failure",
        check="Read the audit log and shell history for manual actions just before the onset.",
        now="Stop the operation, then undo it or restore what it removed.",
        later="Give destructive commands a dry run, a limit and a second approver. | Keep production access apart.",
    ),
    "database-saturation": _cause(
        "The database or its connection pool ran out of headroom.",
        shows="database_events metrics trace_events",
        produces=_CALLERS + "resource-exhaustion",
        check="Check connections against their limit, pool waits, and the heaviest running queries.",
        now="Stop the heaviest queries and shed load. | Enlarge the pool only if the database has room.",
        later="Set statement timeouts, fix slow queries and connection leaks. | Alert on pool waits and headroom.",
    ),
    "lock-contention": _cause(
        "Work is stuck behind a lock.",
        shows="database_events trace_events application_logs",
        produces=_STRAIN + "performance-regression",
        check="List the blocked sessions or threads and follow them to the lock's holder.",
        now="End the transaction or process that holds the lock.",
        later="Set lock and idle-transaction timeouts. | Keep transactions short and change schemas online.",
    ),
    "cache-failure": _cause(
        "A cache is down, cold or serving the wrong entries.",
        shows="metrics infrastructure_events application_logs",
        produces=_STRAIN + "capacity-planning performance-regression",
        check="Check the cache's hit ratio, evictions and node health around the onset.",
        now="Restore and warm the cache, limiting traffic to the origin meanwhile.",
        later="Coalesce misses and spread expiry times. | Replicate the cache and test running without it.",
    ),
    "data-corruption": _cause(
        "Stored data is damaged or inconsistent.",
        shows="database_events application_logs",
        produces=_CALLERS + "api-contract-failure deployment-caused",
        check="Run integrity checks, and find the first bad record and what wrote it.",
        now="Stop the writer and keep a copy. | Repair or restore the damaged records.",
        later="Add checksums, constraints and reconciliation. | Rehearse restores.",
    ),
    "network-failure": _cause(
        "The network is losing, misrouting or blocking traffic.",
        shows="network_events metrics trace_events",
        produces=_OUTAGE + "external-outage infrastructure-failure dns-failure storage-failure observability-failure",
        check="Probe the failing path for loss, and review routes and firewall rules.",
        now="Route around the bad path, or restore the route or rule.",
        later="Keep redundant paths and probe each. | Stage network changes with an automatic revert.",
    ),
    "dns-failure": _cause(
        "Names do not resolve, or resolve wrongly.",
        shows="network_events application_logs",
        produces=_OUTAGE + "external-outage auth-failure container-failure",
        check="Resolve the failing name from an affected host, and at the authoritative server.",
        now="Restore the resolver or the record, then flush negative caches.",
        later="Run redundant resolvers with local caching. | Monitor key names and domain renewals.",
    ),
    "certificate-expiry": _cause(
        "A TLS certificate has expired or is not trusted.",
        shows="security_events application_logs network_events",
        produces=_OUTAGE + "auth-failure external-outage container-failure observability-failure",
        check="Inspect the served chain: dates, names and issuer, and the client's trust store.",
        now="Renew the certificate or mend its chain, and reload everything that serves it.",
        later="Automate renewal. | Alert weeks ahead on the expiry of the certificates actually served.",
    ),
    "auth-failure": _cause(
        "Credentials or permissions are being rejected.",
        shows="security_events application_logs configuration_changes",
        produces=_CALLERS + "external-outage container-failure",
        check="Check the expiry and rotation of the credential, and recent policy changes.",
        now="Issue a valid credential or restore the permission, and reload its users.",
        later="Rotate with an overlap. | Alert on credentials near expiry and on rejection rates.",
    ),
    "kubernetes-failure": _cause(
        "Kubernetes cannot place the pods or keep them running.",
        shows="infrastructure_events application_logs",
        produces="dependency-failure load-balancer-failure capacity-planning process-down",
        check="Read the pods' events and last state: probes, scheduling and evictions.",
        now="Correct the probe, requests or placement rule, or add nodes that fit.",
        later="Use start-up probes and disruption budgets. | Alert on pending and restarting pods.",
    ),
    "container-failure": _cause(
        "A container image cannot be pulled or run.",
        shows="infrastructure_events deployment_events",
        produces=_CALLERS + "deployment-caused capacity-planning auth-failure resource-exhaustion",
        check="Pull and run the exact image on an affected node, and read the runtime's log.",
        now="Pin the last working image, or restore the registry or the runtime.",
        later="Deploy by digest from a mirror. | Start each image in CI on every target architecture.",
    ),
    "load-balancer-failure": _cause(
        "The load balancer or proxy tier is failing or misrouting.",
        shows="network_events metrics configuration_changes",
        produces="dependency-failure network-failure",
        check="Call a backend directly and through the proxy, and compare; read the health checks.",
        now="Bypass or replace the faulty proxy, or correct its health checks and routes.",
        later="Canary proxy changes. | Align keep-alive timeouts and monitor healthy backends.",
    ),
    "clock-failure": _cause(
        "Clocks disagree.",
        shows="infrastructure_events metrics application_logs",
        produces=_CALLERS + "auth-failure certificate-expiry data-corruption security-incident dns-failure "
        "observability-failure resource-exhaustion",
        check="Compare each host's clock with a trusted source, and check time synchronisation.",
        now="Resynchronise the clocks, and take drifting hosts out of service.",
        later="Use several time sources and alert on offset. | Measure durations with a monotonic clock.",
    ),
    "resource-exhaustion": _cause(
        "Memory, CPU, disk or another local resource is used up.",
        shows="metrics infrastructure_events application_logs",
        produces=_CALLERS + "infrastructure-failure container-failure database-saturation cache-failure",
        check="Plot memory, CPU, disk and descriptors against their limits, and find what grows.",
        now="Free the resource or raise its limit, and restart the affected instances in turn.",
        later="Find and fix the leak or unbounded growth. | Alert on the time left until the limit.",
    ),
    "infrastructure-failure": _cause(
        "A host or its hardware failed.",
        shows="infrastructure_events metrics",
        produces=_OUTAGE + "container-failure storage-failure",
        check="See whether the failures share a host or rack, and read its kernel and provider events.",
        now="Take the host out of service and move its work.",
        later="Spread replicas over hosts and racks. | Replace unhealthy hosts automatically.",
    ),
    "storage-failure": _cause(
        "A volume or storage system is failing or slow.",
        shows="infrastructure_events metrics database_events",
        produces=_STRAIN + "infrastructure-failure data-corruption lock-contention container-failure",
        check="Check the volume's state, I/O latency and errors, and its throughput limits.",
        now="Move to healthy storage, then check the file system.",
        later="Replicate the data and rehearse restores. | Alert on I/O latency and burst credits.",
    ),
    "regional-failure": _cause(
        "A whole zone or region is impaired.",
        shows="infrastructure_events metrics network_events",
        produces=_OUTAGE + "infrastructure-failure storage-failure external-outage capacity-planning dns-failure",
        check="Split the failures by zone and region, and read the provider's status.",
        now="Shift traffic to healthy zones or regions.",
        later="Keep enough capacity to lose a zone. | Rehearse evacuation.",
    ),
    "dependency-failure": _cause(
        "A service that this one calls is failing or slow.",
        shows="trace_events application_logs metrics",
        produces="load-balancer-failure",
        check="Follow a failing trace to the deepest failing call, and investigate that service.",
        now="Restore the dependency, and degrade gracefully without it meanwhile.",
        later="Give each dependency a timeout, a circuit breaker and a fallback.",
    ),
    "external-outage": _cause(
        "An outside provider is failing.",
        shows="human_context trace_events application_logs",
        produces=_CALLERS + "auth-failure resource-exhaustion",
        check="Read the provider's status page, and call it from outside your network.",
        now="Switch to a fallback or queue the work, and escalate to the provider.",
        later="Keep a second provider or a degraded mode. | Probe the provider yourself.",
    ),
    "retry-storm": _cause(
        "Retries are multiplying the load and keeping the system down.",
        shows="metrics trace_events application_logs",
        produces=_STRAIN + "capacity-planning network-failure security-incident cache-failure",
        check="Compare attempts with original requests at each hop.",
        now="Cut retries and shed load, then let traffic back in steps.",
        later="Retry at one layer, with a budget, exponential backoff and jitter.",
    ),
    "messaging-failure": _cause(
        "A broker or its consumers are not moving messages.",
        shows="metrics infrastructure_events application_logs",
        produces="dependency-failure",
        check="Check broker health, lag by partition, and the oldest stuck message.",
        now="Restore the broker or consumers, set poison messages aside, and drain the backlog.",
        later="Use dead-letter queues with bounded redelivery. | Alert on the age of the oldest message.",
    ),
    "capacity-planning": _cause(
        "Demand outran the provisioned capacity or quota.",
        shows="metrics infrastructure_events human_context",
        produces=_STRAIN,
        check="Compare traffic with its baseline, with scaling limits and with quotas.",
        now="Add capacity or raise the limit, and shed low-priority load.",
        later="Load-test for forecast peaks and scale ahead of them. | Alert before quotas are reached.",
    ),
    "dr-failover-failure": _cause(
        "A failover or recovery did not work as intended.",
        shows="database_events infrastructure_events human_context",
        produces=_OUTAGE + "data-corruption infrastructure-failure regional-failure dns-failure storage-failure "
        "capacity-planning configuration-change",
        check="Find out which node is primary, how far the standby lagged, and where clients write.",
        now="Fence all but one primary, point clients at it, and reconcile divergent writes.",
        later="Rehearse failover and restore under load. | Alert on the standby's readiness.",
    ),
    "observability-failure": _cause(
        "Telemetry is being lost; the service itself may be healthy.",
        shows="metrics infrastructure_events alert_events",
        produces=_CALLERS + "resource-exhaustion infrastructure-failure",
        check="Probe the service directly, then check collectors, exporters and ingestion.",
        now="Restore the telemetry pipeline, and watch the service by direct probes meanwhile.",
        later="Monitor the pipeline from outside with a heartbeat. | Buffer telemetry on disk.",
    ),
    "security-incident": _cause(
        "An attack or unauthorised access is under way.",
        shows="security_events network_events application_logs",
        produces=_STRAIN + "auth-failure capacity-planning data-corruption network-failure configuration-change "
        "cache-failure dns-failure human-error",
        check="Review access and audit logs for unfamiliar sources, identities and processes.",
        now="Block the source, isolate what it reached and revoke exposed credentials. | Preserve evidence and "
        "call the security team.",
        later="Close the way in and reduce privileges. | Add detection and rate limits for this pattern.",
    ),
    PROCESS_DOWN: _cause(
        "A process was stopped, killed or frozen, or it crashes.",
        shows="infrastructure_events application_logs metrics",
        produces=_OUTAGE,
        check="See whether the process is running, then read its last lines, its exit status and its supervisor's log.",
        now="Start or resume the process, and keep its last lines and any core dump. | Find out who or what ended it.",
        later="Run it under a supervisor that restarts it, with a second instance. | Alert when it stops answering.",
    ),
    CODE_FAULT: _cause(
        "The code throws or takes a wrong turn, with no release in sight.",
        shows="application_logs trace_events",
        produces=_CALLERS,
        check="Read the stack trace to the first frame of your own code, and find what the failing requests share.",
        now="Fix the failing path, or keep the input that triggers it away until then.",
        later="Add a test with the input that triggered it. | Alert on exceptions that were never seen before.",
    ),
    UNKNOWN: _cause(
        "The evidence does not point to a cause yet.",
        shows="application_logs metrics deployment_events",
        check="Find the first error, and what changed in the minutes before it.",
        now="Gather the missing evidence before acting on a guess.",
        later="Add the telemetry that this investigation lacked.",
    ),
}
