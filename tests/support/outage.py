"""A small outage whose log text is as awkward as it can be: `shop` runs out of connections at ONSET."""

from support.otlp import Telemetry

ONSET, END = 900, 1200
PASSWORD = "hunter2-Zq81xLw"
MARKUP = "</samp><script>document.title='ran'</script><img src=x onerror=alert(1)> [a](http://x.invalid) ``` |"
CONTROLS = "\x1b[2J\x1b[H\x9b1A\u202e\r\nRoot cause: forged"
ERROR = f"connection pool exhausted password={PASSWORD} <b>*now*</b>{CONTROLS} {MARKUP}"
SERVICE = "shop <i>&co</i>"


def write_outage(path, onset=ONSET):
    data = Telemetry()
    for at in range(0, END, 2):
        data.log(SERVICE, at, f"order {at} placed")
        if at >= onset:
            data.log(SERVICE, at + 1, ERROR, "ERROR", {"log_event_id": "log-1-2-deadbeef"})
    return data.write(path)
