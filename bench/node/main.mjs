// node main.mjs WORKLOAD SIZE MILLIS, as ../README.md describes.
import { readFileSync } from "node:fs";
import * as files from "./files.mjs";
import { measure } from "./measure.mjs";
import * as services from "./services.mjs";

/** @type {Record<string, import("./measure.mjs").Workload | undefined>} */
const workloads = {
  "node-read-file": files.readSmallFile,
  "node-stat": files.statFile,
  "node-walk": files.walkTree,
  "node-log": files.writeLog,
  "node-gunzip": services.gunzipMessage,
  "node-exec-heap": services.execHolding(() => new Array(128 * 1024).fill(0.5)),
  "node-exec-buffers": services.execHolding(() => Buffer.alloc(1024 * 1024, 1)),
  "node-http": services.serveHttp,
  "node-immediate": services.awaitImmediate,
};

// Or each child would load a libuv too, and that would be timed.
delete process.env.LD_PRELOAD;

const [name, size, millis] = process.argv.slice(2);
const workload = workloads[name];
if (workload) {
  const result = await measure(await workload(Number(size)), Number(millis));
  const libuv = readFileSync("/proc/self/maps", "utf8").match(/\/.*libuv\.so.*/g) ?? [];
  console.log(JSON.stringify({ ...result, libuv }));
} else {
  console.log("null");
}
