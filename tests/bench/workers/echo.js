// vixd's worker: returns each payload.
const socket = new (require("net").Socket)({ fd: 3 });
let held = Buffer.alloc(0);

socket.write("ready\n");
socket.on("data", (bytes) => {
  held = held.length > 0 ? Buffer.concat([held, bytes]) : bytes;
  const start = held.indexOf(10) + 1;
  const size = parseInt(held.toString("latin1", "job ".length, start));
  if (start === 0 || held.length < start + size) return;
  socket.write(Buffer.concat([Buffer.from(`ok ${size}\n`), held.subarray(start)]));
  held = Buffer.alloc(0);
});
