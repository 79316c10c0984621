"""Keeps shipments in MySQL, and announces each new one on the broker."""

import logging
import os

import waitress
from django.core.wsgi import get_wsgi_application
from django.db import connection, transaction
from django.http import HttpRequest, JsonResponse
from django.urls import path
from observing import observe
from paho.mqtt import publish

application = get_wsgi_application()
observe("[%(asctime)s] %(levelname)s %(name)s: %(message)s")
log = logging.getLogger("shipments")


def book(request: HttpRequest) -> JsonResponse:
    customer = int(request.GET["customer"])
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.execute("UPDATE depots SET booked = booked + 1 WHERE id = %s", [customer % 2])
        cursor.execute("INSERT INTO shipments (customer, state) VALUES (%s, 'booked')", [customer])
        shipment = cursor.lastrowid
    with open("manifest.csv", "a") as manifest:
        manifest.write(f"{shipment},{customer}\n")
    publish.single("shipments/booked", shipment, qos=1, hostname="127.0.0.1", port=int(os.environ["MQTT_PORT"]))
    log.info("booked shipment %d for customer %d", shipment, customer)
    return JsonResponse({"id": shipment}, status=201)


def show(request: HttpRequest, shipment: int) -> JsonResponse:
    with connection.cursor() as cursor:
        cursor.execute("SELECT state FROM shipments WHERE id = %s", [shipment])
        row = cursor.fetchone()
    if row is None:
        return JsonResponse({}, status=404)
    return JsonResponse({"id": shipment, "state": row[0]})


def mark_labelled(request: HttpRequest, shipment: int) -> JsonResponse:
    with connection.cursor() as cursor:
        cursor.execute("UPDATE shipments SET state = 'labelled' WHERE id = %s", [shipment])
    return JsonResponse({})


def history(request: HttpRequest, customer: int) -> JsonResponse:
    with connection.cursor() as cursor:
        cursor.execute("SELECT id, weight FROM shipments WHERE customer = %s ORDER BY created DESC", [customer])
        rows = cursor.fetchall()
    return JsonResponse({"shipments": rows})


urlpatterns = [
    path("shipments", book),
    path("shipments/<int:shipment>", show),
    path("shipments/<int:shipment>/label", mark_labelled),
    path("customers/<int:customer>/shipments", history),
]

waitress.serve(application, host="127.0.0.1", port=int(os.environ["PORT"]), threads=8)
