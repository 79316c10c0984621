http:
  routers:
    site:
      rule: PathPrefix(`/`)
      service: storefront
      middlewares: [limit]
    partners:
      rule: PathPrefix(`/rates/`)
      service: rates
  middlewares:
    limit:
      rateLimit: {average: $rate_limit, burst: $rate_limit}
  services:
    storefront:
      loadBalancer:
        servers: [{url: "http://127.0.0.1:$storefront"}]
    rates:
      loadBalancer:
        servers: [{url: "http://127.0.0.1:$rates"}]
