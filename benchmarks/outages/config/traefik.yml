global:
  checkNewVersion: false
  sendAnonymousUsage: false
entryPoints:
  web:
    address: 127.0.0.1:$traefik
providers:
  file:
    filename: $folder/routes/routes.yml
log:
  level: INFO
  filePath: $folder/logs/traefik/traefik.log
accessLog:
  filePath: $folder/logs/traefik/access.log
tracing:
  otlp:
    http:
      endpoint: http://127.0.0.1:$receiver/v1/traces
metrics:
  otlp:
    pushInterval: 5s
    http:
      endpoint: http://127.0.0.1:$receiver/v1/metrics
