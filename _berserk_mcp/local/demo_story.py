"""The demo's cast and timeline, in seconds from the start of its hour.

checkout leaks database connections until its pool is empty. The gateway then fails because checkout does, postgres
stays healthy, and catalog is deployed five minutes into the trouble, which it has nothing to do with.
"""

from __future__ import annotations

from .demo_otlp import Source

DURATION = 60 * 60
SSH_BURST = 14 * 60
LEAK_BEGINS = 40 * 60
POOL_EMPTY = 45 * 60
DEPLOY = 50 * 60
NEWCOMER_ARRIVES = 54 * 60

POOL_SIZE = 20
POOL_TIMEOUT = 3.0
GATEWAY_TIMEOUT = 5.0

GATEWAY = Source("edge-1", "api-gateway", "3.12.0", "api-gateway")
CHECKOUT = Source("app-1", "checkout", "1.41.2", "checkout")
PAYMENTS = Source("app-1", "payments", "5.3.1", "payments")
INVENTORY = Source("app-2", "inventory", "2.9.4", "inventory")
NOTIFICATIONS = Source("app-2", "notifications", "0.18.0", "notifications")
RECOMMENDATIONS = Source("app-2", "recommendations", "0.1.0", "recommendations")
POSTGRES = Source("db-1", "postgres", "16.4", "postgres")
BERSERK = Source("obs-1", "berserk", "1.0.115", "berserk")
SSHD = Source("edge-1", "sshd")
CLAUDE_CODE = Source("dev-laptop", "claude-code")
OLD_CATALOG = Source("app-2", "catalog", "4.7.3", "catalog")
NEW_CATALOG = OLD_CATALOG._replace(version="4.8.0")


def catalog(at: float) -> Source:
    return OLD_CATALOG if at < DEPLOY else NEW_CATALOG


def leaked_connections(at: float) -> int:
    progress = (at - LEAK_BEGINS) / (POOL_EMPTY - LEAK_BEGINS)
    return int(POOL_SIZE * min(1, max(0, progress)))
