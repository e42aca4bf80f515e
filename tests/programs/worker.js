// SPDX-License-Identifier: GPL-2.0
// node worker.js FIFO
//
// Makes FIFO.ready, and reads "MB PAUSE_MS" from FIFO. Then it is a service with MB of sessions,
// a page each. A request updates 32 of them at random, and prints a line for `tenant count`.
"use strict";
const { randomBytes } = require("crypto");
const { readFileSync, writeFileSync, writeSync } = require("fs");

const PAGE = 4096;
const TOUCHES = 32;
const fifo = process.argv[2];

// A page compresses to about an eighth.
const blank = Buffer.alloc(PAGE);
randomBytes(PAGE / 8).copy(blank);

writeFileSync(`${fifo}.ready`, "");
const [megabytes, pauseMs] = readFileSync(fifo, "utf8").split(" ").map(Number);
const sessions = megabytes * 256;
const store = new Uint32Array(Buffer.allocUnsafe(sessions * PAGE).fill(blank).buffer);

let log = "";
let flushed = 0;

function request() {
  const start = performance.now();
  for (let i = 0; i < TOUCHES; i++) {
    store[(Math.floor(Math.random() * sessions) * PAGE) / store.BYTES_PER_ELEMENT]++;
  }
  const end = performance.now();
  log += `0 0 ${Math.round(1000 * (end - start))}\n`;
  if (end - flushed > 20) {
    writeSync(1, log);
    [log, flushed] = ["", end];
  }
  setTimeout(request, pauseMs);
}

request();
