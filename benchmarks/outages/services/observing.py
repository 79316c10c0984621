"""What the Python services add to auto-instrumentation: a console log, and metrics of their own process."""

import logging

from opentelemetry.instrumentation.system_metrics import SystemMetricsInstrumentor

# No metric of the host, because other recordings share it.
PROCESS_METRICS = {
    "process.cpu.time": ["user", "system"],
    "process.cpu.utilization": None,
    "process.memory.usage": None,
    "process.open_file_descriptor.count": None,
    "process.thread.count": None,
}


def observe(log_format: str) -> None:
    console = logging.StreamHandler()
    console.setFormatter(logging.Formatter(log_format))
    logging.root.addHandler(console)
    logging.root.setLevel(logging.INFO)
    SystemMetricsInstrumentor(config=PROCESS_METRICS).instrument()
