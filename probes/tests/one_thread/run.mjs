// Cargo's runner for wasm32-unknown-unknown. A panic traps, so Node exits with a failure.
import { readFileSync } from "node:fs";

const host = {
  print(address, length) {
    const bytes = new Uint8Array(instance.exports.memory.buffer, address, length);
    console.log(new TextDecoder().decode(bytes));
  },
};
const { instance } = await WebAssembly.instantiate(readFileSync(process.argv[2]), { host });
process.exitCode = instance.exports.main(0, 0);
