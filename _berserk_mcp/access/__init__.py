"""Who got in and what they did: logins, attacks on them, privileged activity, and probes of a web server."""
