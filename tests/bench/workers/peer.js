// peer.js fill|work: BullMQ's side of worker-node, as tests/bench/drain.c describes.
const { Queue, Worker } = require("bullmq");

const PAYLOAD = "x".repeat(Number(process.env.PAYLOAD));
const JOBS = Number(process.env.JOBS);
const connection = { path: "peer.socket" };

async function fill() {
  const queue = new Queue("jobs", { connection });
  const job = { name: "echo", data: PAYLOAD, opts: { removeOnComplete: true } };
  for (let first = 0; first < JOBS; first += 1000)
    await queue.addBulk(Array(Math.min(1000, JOBS - first)).fill(job));
  await queue.close();
}

async function work() {
  const worker = new Worker("jobs", async (job) => job.data, { connection, autorun: false });
  let count = 0;
  worker.on("completed", (job, result) => (count += result === PAYLOAD));
  worker.once("drained", () => setImmediate(() => console.log(count)));
  await worker.waitUntilReady();
  console.log();
  process.stdin.on("end", () => worker.run()).resume();
}

({ fill, work })[process.argv[2]]();
