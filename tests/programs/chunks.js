// SPDX-License-Identifier: GPL-2.0
// node chunks.js FIFO
//
// Makes FIFO.ready, and reads "CHUNKS PAGES LEAST_MS MOST_MS" from FIFO. Then it works as
// chunks.c does, with a buffer for each chunk, and prints a line for `tenant count` per request.
"use strict";
const { readFileSync, writeFileSync, writeSync } = require("fs");

const PAGE = 4096;
const FLUSH_MS = 100;
const fifo = process.argv[2];

writeFileSync(`${fifo}.ready`, "");
const [chunks, pages, leastMs, mostMs] = readFileSync(fifo, "utf8").split(" ").map(Number);
const buffers = Array.from({ length: chunks }, () => Buffer.alloc(pages * PAGE));

// A page of zeroes would be swapped without I/O.
function write(buffer) {
  for (let at = 0; at < buffer.length; at += PAGE) {
    buffer[at] = 1;
  }
}

let log = "";
let flushed = 0;

function request() {
  const start = performance.now();
  write(buffers[Math.floor(Math.random() * chunks)]);
  const end = performance.now();
  log += `0 0 ${Math.round(1000 * (end - start))}\n`;
  if (end - flushed > FLUSH_MS) {
    writeSync(1, log);
    [log, flushed] = ["", end];
  }
  setTimeout(request, Math.round(leastMs + Math.random() * (mostMs - leastMs)));
}

buffers.forEach(write);
request();
