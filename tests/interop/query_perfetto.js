// Loads a trace into Perfetto's trace processor, runs SQL on it, and prints each query's rows as JSON.
// The arguments are the folder of a build of Perfetto's UI, the trace, and the queries. A query must
// give one column of text.
import { readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { createContext, runInContext } from "node:vm";
import { MessageChannel } from "node:worker_threads";
import { on } from "node:events";

const [build, trace, ...queries] = process.argv.slice(2);

// The numbers of the fields and methods in Perfetto's trace_processor.proto.
const STREAM = { message: 1 };
const RPC = { sequence: 1, request: 2, fatalError: 5, traceData: 101, queryArguments: 103, queryResult: 203 };
const METHOD = { appendTraceData: 1, finalizeTraceData: 2, query: 3 };
const QUERY = { sql: 1 };
const RESULT = { error: 2, batch: 3 };
const BATCH = { strings: 5, isLast: 6 };

function varint(value) {
  return value < 128 ? [value] : [128 + (value % 128), ...varint(Math.floor(value / 128))];
}

/** A protocol buffer, from pairs of a field's number and its value: a number, or bytes. */
function encode(...fields) {
  const parts = fields.flatMap(([field, value]) =>
    typeof value === "number" ? [varint(8 * field), varint(value)] : [varint(8 * field + 2), varint(value.length), value],
  );
  return Buffer.concat(parts.map((part) => Buffer.from(part)));
}

/** The values of one field of a protocol buffer. */
function values(bytes, wanted) {
  let at = 0;
  const number = () => {
    const byte = bytes[at++];
    return byte >= 128 ? byte - 128 + 128 * number() : byte;
  };
  const take = (length) => bytes.subarray(at, (at += length));
  const readers = { 0: number, 1: () => take(8), 2: () => take(number()), 5: () => take(4) };
  const found = [];
  while (at < bytes.length) {
    const key = number();
    const value = readers[key % 8]();
    if (key >> 3 === wanted) found.push(value);
  }
  return found;
}

/** The trace processor is built as a web worker, so it gets the parts of a browser that it uses. */
function startWorker() {
  class FileRequest {
    open(_method, address) {
      this.path = join(build, basename(address));
    }
    send() {
      this.response = new Uint8Array(readFileSync(this.path)).buffer;
    }
  }
  const scope = createContext({
    XMLHttpRequest: FileRequest,
    WorkerGlobalScope: Object,
    location: { href: "worker" },
    console: new console.Console(process.stderr),
  });
  for (const name of ["Uint8Array", "TextDecoder", "TypeError", "WebAssembly", "crypto", "performance", "setTimeout"]) {
    scope[name] = globalThis[name];
  }
  scope.self = scope;
  runInContext(readFileSync(join(build, "engine_bundle.js"), "utf8"), scope);
  const { port1, port2 } = new MessageChannel();
  scope.onmessage({ data: port2 });
  return port1;
}

const port = startWorker();
const replies = on(port, "message");
let sequence = 0;

function send(method, ...fields) {
  port.postMessage(encode([STREAM.message, encode([RPC.sequence, sequence++], [RPC.request, method], ...fields)]));
}

/** A reply may come in several pieces, and it starts with its length. */
async function receive() {
  let bytes = Buffer.alloc(0);
  for (;;) {
    bytes = Buffer.concat([bytes, (await replies.next()).value[0]]);
    const head = 2 + bytes.subarray(1).findIndex((byte) => byte < 128);
    const length = bytes.subarray(1, head).reduceRight((sum, byte) => 128 * sum + (byte % 128), 0);
    if (bytes.length < head + length) continue;
    const [reply] = values(bytes, STREAM.message);
    const [error] = values(reply, RPC.fatalError);
    if (error) throw new Error(`${error}`);
    return reply;
  }
}

async function query(sql) {
  send(METHOD.query, [RPC.queryArguments, encode([QUERY.sql, Buffer.from(sql)])]);
  const rows = [];
  for (;;) {
    const [result] = values(await receive(), RPC.queryResult);
    const [error] = values(result, RESULT.error);
    if (error?.length) throw new Error(`${error}`);
    for (const batch of values(result, RESULT.batch)) {
      // Each string ends with a zero byte.
      rows.push(...values(batch, BATCH.strings).join("").split("\0").slice(0, -1));
      if (values(batch, BATCH.isLast)[0]) return rows;
    }
  }
}

send(METHOD.appendTraceData, [RPC.traceData, readFileSync(trace)]);
await receive();
send(METHOD.finalizeTraceData);
await receive();
const results = [];
for (const sql of queries) results.push(await query(sql));
console.log(JSON.stringify(results));
port.close();
