import os

import pymysql

pymysql.install_as_MySQLdb()

SECRET_KEY = "nothing is signed"
ALLOWED_HOSTS = ["127.0.0.1"]
ROOT_URLCONF = "__main__"
TIME_ZONE = "UTC"
MIDDLEWARE: list[str] = []
DATABASES = {
    "default": {
        "ENGINE": "django.db.backends.mysql",
        "HOST": "127.0.0.1",
        "PORT": os.environ["MYSQL_PORT"],
        "NAME": "courier",
        "USER": "shipments",
        "PASSWORD": "parcel",
        "OPTIONS": {"ssl_disabled": True},
    }
}
