// Takes each booked shipment from the broker, prints its label, and tells `shipments`.
const fs = require("node:fs/promises");
const mqtt = require("mqtt");
const log = require("pino")({ name: "labeler" });

const { MQTT_URL, SHIPMENTS_URL } = process.env;
const client = mqtt.connect(MQTT_URL, { clientId: "labeler", clean: false });

async function print(id) {
  await fs.appendFile("printer", `^XA^FD${id}^XZ\n`);
  const url = `${SHIPMENTS_URL}/shipments/${id}/label`;
  const response = await fetch(url, { method: "PUT", signal: AbortSignal.timeout(3000) });
  await response.text();
  if (!response.ok) throw new Error(`PUT ${url} returned ${response.status}`);
  log.info({ shipment: id }, "label printed");
}

// One message at a time, acknowledged when it is done.
client.handleMessage = (packet, done) => {
  print(packet.payload.toString())
    .catch((err) => log.error({ err }, "label not printed"))
    .finally(done);
};

client.on("connect", () => client.subscribe("shipments/booked", { qos: 1 }, () => log.info("subscribed")));

// With no broker there is no work, so it dies and leaves the retrying to its supervisor.
client.on("error", (err) => {
  throw err;
});
