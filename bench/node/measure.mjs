// The stopwatch.

/**
 * @typedef {object} Job
 * @property {() => Promise<unknown>} step One operation, which checks its result.
 * @property {number} [inFlight] How many run at once; one by default.
 * @property {() => unknown} [finish] Last checks and clean-up.
 */

/** @typedef {(size: number) => Promise<Job>} Workload */

/**
 * Repeats a job for about `millis`, and returns how many operations that was.
 * @param {Job} job
 * @param {number} millis
 * @returns {Promise<number>}
 */
async function repeat({ step, inFlight = 1 }, millis) {
  const deadline = performance.now() + millis;
  let operations = 0;
  const lane = async () => {
    do {
      await step();
      operations++;
    } while (performance.now() < deadline);
  };
  await Promise.all(Array.from({ length: inFlight }, lane));
  return operations;
}

/**
 * @param {Job} job
 * @param {number} millis
 * @returns {Promise<Record<string, number>>}
 */
export async function measure(job, millis) {
  // Longer than in C: until the JIT compiler is done, it takes a core of its own.
  await repeat(job, 3 * millis);
  const cpuBefore = process.cpuUsage();
  const start = performance.now();
  const operations = await repeat(job, millis);
  const seconds = (performance.now() - start) / 1e3;
  const cpu = process.cpuUsage(cpuBefore);
  await job.finish?.();
  return {
    operations,
    seconds,
    cpu_seconds: (cpu.user + cpu.system) / 1e6,
    peak_bytes: process.resourceUsage().maxRSS * 1024,
  };
}
