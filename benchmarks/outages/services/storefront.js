// The public site: quotes, bookings, tracking and labels.
const fs = require("node:fs");
const Koa = require("koa");
const Router = require("@koa/router");
const Redis = require("ioredis");
const bunyan = require("bunyan");

const { PORT, RATES_URL, SHIPMENTS_URL, VALKEY_URL } = process.env;
const TIMEOUT_MS = 3000;
const log = bunyan.createLogger({ name: "storefront", serializers: bunyan.stdSerializers });
const sessions = new Redis(VALKEY_URL, { maxRetriesPerRequest: 1, retryStrategy: () => 500 });
const previews = [];

const isOn = (flag) => fs.existsSync(`flags/${flag}`);

async function ask(ctx, url, method = "GET") {
  const response = await fetch(url, { method, signal: AbortSignal.timeout(TIMEOUT_MS) });
  const body = await response.text();
  if (response.status === 404) ctx.throw(404);
  if (!response.ok) ctx.throw(502, `${method} ${url} returned ${response.status}`);
  return JSON.parse(body);
}

const router = new Router();

router.get("/quote", async (ctx) => {
  const rate = await ask(ctx, `${RATES_URL}/rates/${ctx.query.postcode}`);
  ctx.body = { price: rate.price.toFixed(2) };
});

router.post("/bookings", async (ctx) => {
  const options = JSON.parse(ctx.query.options ?? "{}");
  const rate = await ask(ctx, `${RATES_URL}/rates/${ctx.query.postcode}`);
  const shipment = await ask(ctx, `${SHIPMENTS_URL}/shipments?customer=${ctx.query.customer}`, "POST");
  ctx.body = { id: shipment.id, price: rate.price, options };
});

router.get("/customers/:id/parcels", async (ctx) => {
  ctx.body = await ask(ctx, `${SHIPMENTS_URL}/customers/${ctx.params.id}/shipments`);
});

router.get("/labels/:id", async (ctx) => {
  const shipment = await ask(ctx, `${SHIPMENTS_URL}/shipments/${ctx.params.id}`);
  if (shipment.state !== "labelled") ctx.throw(503, `shipment ${shipment.id} has no label yet`);
  ctx.body = shipment;
});

const app = new Koa();

app.on("error", (err, ctx) => {
  if (!err.expose) log.error({ err, path: ctx?.path }, "request failed");
});

app.use(async (ctx, next) => {
  const began = Date.now();
  ctx.res.on("finish", () => {
    log.info({ method: ctx.method, path: ctx.path, status: ctx.status, duration_ms: Date.now() - began }, "request");
  });
  await sessions.set(`session:${ctx.query.customer}`, began, "EX", 600);
  if (isOn("page-previews")) previews.push(new Array(200_000).fill(began));
  if (isOn("audit-trail")) fs.writeSync(fs.openSync("audit.txt", "a"), `${ctx.path}\n`);
  await next();
});

app.use(router.routes());
const server = app.listen(PORT, "127.0.0.1", () => log.info({ port: PORT }, "listening"));

// OpenTelemetry takes SIGTERM to export what it holds, and leaves the exit to us.
process.on("SIGTERM", () => {
  server.close();
  setTimeout(process.exit, 300);
});
