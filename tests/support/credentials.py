"""Credentials made at run time, so that the repository holds nothing for a scanner to trip on."""

import base64
import re
import string
import uuid

ALNUM = string.ascii_letters + string.digits
URL_SAFE = ALNUM + "-_"


def draw(random, length, alphabet=ALNUM):
    return "".join(random.choices(alphabet, k=length))


def fill(template, random):
    """The template with its slots filled, and the values that went into them."""
    makers = {
        "P": lambda: draw(random, 3) + random.choice("!#$%&*+^~") + draw(random, 10, ALNUM + "!#$%^*_+-") + "7",
        "W": lambda: draw(random, 6) + draw(random, 1, string.digits) + draw(random, 6),
        "T": lambda: draw(random, 36),
        "H": lambda: random.randbytes(16).hex(),
        "B": lambda: base64.b64encode(random.randbytes(32)).decode(),
        "S": lambda: " ".join(random.sample(["walnut", "gravel", "lantern", "saffron", "pelican", "quartz"], 4)),
        "U": lambda: str(uuid.UUID(bytes=random.randbytes(16), version=4)),
    }
    values = []

    def value(slot):
        values.append(makers[slot[1]]())
        return values[-1]

    return re.sub("«(.)»", value, template.replace("⏎", "\n").replace("⎋", "\x1b")), values


def shaped(random):
    """Pairs of a marker's type and a credential that needs no context."""

    def segment(text):
        return base64.urlsafe_b64encode(text.encode()).decode().rstrip("=")

    claims = segment('{"alg":"HS256"}') + "." + segment(f'{{"sub":"{draw(random, 12)}"}}')
    prefixed = [
        ("aws_key", "AKIA", 16, string.ascii_uppercase + "234567"),
        ("github_token", "ghs_", 36, ALNUM),
        ("github_token", "github_pat_", 82, ALNUM),
        ("gitlab_token", "glpat-", 20, URL_SAFE),
        ("slack_token", "xoxb-", 40, ALNUM),
        ("package_token", "npm_", 36, ALNUM),
        ("package_token", "pypi-AgE", 90, URL_SAFE),
        ("api_key", "sk-ant-api03-", 95, URL_SAFE),
        ("api_key", "sk-", 48, ALNUM),
        ("api_key", "hf_", 34, string.ascii_letters),
        ("api_key", "rk_live_", 24, ALNUM),
        ("api_key", "AIza", 35, URL_SAFE),
        ("api_key", f"SG.{draw(random, 22)}.", 43, URL_SAFE),
        ("token", "hvs.", 90, URL_SAFE),
        ("token", "dop_v1_", 64, "0123456789abcdef"),
        ("token", f"{draw(random, 10, string.digits)}:AA", 33, URL_SAFE),
        ("jwt", claims + ".", 43, URL_SAFE),
    ]
    return [(kind, prefix + draw(random, length, alphabet)) for kind, prefix, length, alphabet in prefixed]


def private_key(random, label="RSA PRIVATE KEY"):
    """The lines of a PEM block."""
    body = base64.b64encode(random.randbytes(400)).decode()
    return [f"-----BEGIN {label}-----", *re.findall(".{1,64}", body), f"-----END {label}-----"]


def leaks(secret, text):
    """Whether any eight characters of the secret are left."""
    return any(secret[at : at + 8] in text for at in range(max(1, len(secret) - 7)))
