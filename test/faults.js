// Preloaded with --import, to make a call fail or to signal the process just before it. FAULTS is a JSON list of:
//   call    a function of node:fs, or postMessage for a message to a thread, which then dies
//   path    a pattern for the call's first argument; for a descriptor, for the path that it was opened by
//   nth     the 1-based index of the matching call that fails; by default all of them fail
//   code    the error to throw, or
//   signal  the signal to send to this process
import fs from 'node:fs'
import { syncBuiltinESMExports } from 'node:module'
import { Worker } from 'node:worker_threads'

const paths = new Map()
const { openSync } = fs
fs.openSync = (path, ...rest) => {
  const descriptor = openSync(path, ...rest)
  paths.set(descriptor, path)
  return descriptor
}

for (const { call, path = '', nth, code, signal } of JSON.parse(process.env.FAULTS)) {
  const owner = call === 'postMessage' ? Worker.prototype : fs
  const original = owner[call]
  let count = 0
  owner[call] = function (...args) {
    if (new RegExp(path).test(String(paths.get(args[0]) ?? args[0]).replaceAll('\\', '/')) && ++count === (nth ?? count)) {
      if (signal) process.kill(process.pid, signal)
      else if (code) throw Object.assign(new Error(`${code}: ${call}`), { code })
      else this.terminate()
    }
    return original.apply(this, args)
  }
}
syncBuiltinESMExports()
