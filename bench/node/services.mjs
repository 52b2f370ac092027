// What servers ask of the loop: compression, child processes, HTTP and plain turns.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { once } from "node:events";
import http from "node:http";
import { promisify } from "node:util";
import { gunzip, gzipSync } from "node:zlib";

/** @import { Workload } from "./measure.mjs" */

/** @type {Workload} */
export async function gunzipMessage(bytes) {
  const message = Buffer.alloc(bytes, '{"name":"value"},');
  const packed = gzipSync(message);
  const unpack = promisify(gunzip);
  return { step: async () => assert(message.equals(await unpack(packed))) };
}

/**
 * @param {() => unknown} allocateMebibyte Fills the parent's memory.
 * @returns {Workload}
 */
export function execHolding(allocateMebibyte) {
  const run = promisify(execFile);
  return async (mebibytes) => {
    const held = Array.from({ length: mebibytes }, allocateMebibyte);
    return {
      step: async () => assert.equal((await run("/bin/echo", ["hello"])).stdout, "hello\n"),
      finish: () => assert.equal(held.length, mebibytes),
    };
  };
}

/** @type {Workload} */
export async function serveHttp(connections) {
  const server = http.createServer((request, response) => response.end(`hello ${request.url}`));
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = /** @type {import("node:net").AddressInfo} */ (server.address());
  const agent = new http.Agent({ keepAlive: true });
  /** @type {() => Promise<string>} */
  const get = () =>
    new Promise((resolve, reject) => {
      const request = http.get({ host: "127.0.0.1", port, path: "/page", agent }, (response) => {
        let body = "";
        response.on("data", (chunk) => {
          body += chunk;
        });
        response.on("end", () => resolve(body));
      });
      request.on("error", reject);
    });
  return {
    inFlight: connections,
    step: async () => assert.equal(await get(), "hello /page"),
    finish: () => server.close(),
  };
}

/** @type {Workload} */
export async function awaitImmediate(inFlight) {
  const immediate = () => new Promise((resolve) => setImmediate(resolve, inFlight));
  return { inFlight, step: async () => assert.equal(await immediate(), inFlight) };
}
