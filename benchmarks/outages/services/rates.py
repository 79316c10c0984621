"""Prices a parcel: the postcode's zone from an outside geocoder, and the zone's tariff from Valkey or MySQL."""

import logging
import os
import ssl
import time
from pathlib import Path

import httpx
import redis
import sqlalchemy
import uvicorn
from fastapi import FastAPI
from observing import observe

LOG_FORMAT = "%(asctime)s %(levelname)s [%(name)s] %(message)s"
TARIFF = sqlalchemy.text("SELECT price FROM tariffs WHERE zone = :zone")
SURCHARGE = sqlalchemy.text("SELECT percent FROM surcharges WHERE name = 'fuel'")

observe(LOG_FORMAT)
log = logging.getLogger("rates")
app = FastAPI()
cache = redis.Redis.from_url(os.environ["VALKEY_URL"], socket_timeout=1)
database = sqlalchemy.create_engine(os.environ["DATABASE_URL"], pool_size=5, max_overflow=5, pool_timeout=2)
geocoder = httpx.Client(
    base_url=os.environ["GEOCODER_URL"],
    verify=ssl.create_default_context(cafile=os.environ["GEOCODER_CA"]),
    timeout=httpx.Timeout(2.5, pool=1),
    limits=httpx.Limits(max_connections=2),
)


def zone_of(postcode: int) -> int:
    response = geocoder.get(f"/v1/postcodes/{postcode}")
    if response.is_server_error:
        log.warning("geocoder answered %d, trying again", response.status_code)
        response = geocoder.get(f"/v1/postcodes/{postcode}")
    return int(response.raise_for_status().json()["zone"])


def optimise_route() -> None:
    enough = time.thread_time() + 0.25
    while time.thread_time() < enough:
        sum(range(1000))


@app.get("/rates/{postcode}")
def rate(postcode: int) -> dict[str, float]:
    zone = zone_of(postcode)
    if Path("flags/route-optimiser").exists():
        optimise_route()
    price = cache.get(f"tariff:{zone}")
    with database.connect() as connection:
        if price is None:
            price = connection.execute(TARIFF, {"zone": zone}).scalar_one()
            cache.set(f"tariff:{zone}", price, ex=20)
        percent = connection.execute(SURCHARGE).scalar_one()
    return {"price": float(price) * (1 + percent / 100), "zone": zone}


uvicorn.run(app, host="127.0.0.1", port=int(os.environ["PORT"]), log_config=None)
