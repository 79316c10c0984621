"""Ten minutes of a busy order service whose connection pool runs dry."""

import random
from collections import Counter
from datetime import datetime, timedelta

START = datetime(2026, 3, 1, 15, 30)
SECONDS = 600
POOL_WARNING = "pool stats: active=50, idle=0, wait=25"
WARNING_AT, BURST, TIMEOUTS, RATE_LIMITS = 288, range(300, 330), range(330, 350), range(345, 360)
STACK = (
    "\njava.sql.SQLTransientConnectionException: no connection within 3000ms"
    "\n\tat com.shop.db.Pool.borrow(Pool.java:214)"
    "\n\tat com.shop.orders.OrderDao.save(OrderDao.java:88)"
)


def write_order_log(path, lines=230_000, stack=STACK):
    """Write the log, and return how many records there are of each kind."""
    rng, counts = random.Random(8), Counter()
    with open(path, "w", encoding="utf-8") as file:
        for n in range(lines):
            second = n * SECONDS / lines
            if n == WARNING_AT * lines // SECONDS:
                kind, level, text = "pool", "WARN", POOL_WARNING
            else:
                kind, level, text = _event(rng, int(second), stack)
            counts[kind] += 1
            stamp = (START + timedelta(seconds=second)).isoformat(" ", "milliseconds")
            file.write(f"{stamp} {level:5} [http-nio-8080-exec-{rng.randrange(20)}] {text}\n")
    return counts


def _event(rng, second, stack):
    chance, order, user = rng.random(), rng.randrange(10**6), rng.randrange(10**4)
    if second in BURST and chance < 0.15:
        return "DB_CONN_001", "ERROR", f"create order failed, orderId={order}, msg: DB_CONN_001 pool exhausted{stack}"
    if second in TIMEOUTS and chance < 0.06:
        return "timeout", "ERROR", f"call to inventory timed out after {3000 + user % 90} ms, orderId={order}"
    if second in RATE_LIMITS and chance > 0.95:
        return "RATE_LIMIT_429", "WARN", f"request rejected, code=RATE_LIMIT_429, userId=u{user}"
    if 0.5 < chance < 0.502:
        return "slow", "WARN", f"slow query took {200 + user % 300} ms, orderId={order}"
    if chance < 0.7:
        return "heartbeat", "INFO", f"heartbeat ok, seq={order}"
    return "accepted", "INFO", f"order accepted, orderId={order}, userId=u{user} in {user % 400} ms"
