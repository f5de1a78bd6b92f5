import { fileURLToPath } from 'node:url'

export const resolveBenchPath = (path) => fileURLToPath(new URL(path, import.meta.url))

export const createNodeCommand = (script, ...args) => [process.execPath, resolveBenchPath(script), ...args]

export const createCliCommand = (...args) => createNodeCommand('../../dist/cli/main.js', ...args)

/** Returns a job that builds a dataset from `input` with the CLI. */
export function createCommandJob(input, name = 'csvhive', flags = []) {
  return { name, rows: input.rows, command: (out) => createCliCommand('build', input.path, out, ...flags) }
}

/** Returns a job that builds a dataset from `input` with the API. `mode` is one of the modes of jobs/build.js. */
export function createLibraryJob(input, name, mode, options = {}) {
  return { name, rows: input.rows, command: (out) => createNodeCommand('jobs/build.js', mode, input.path, out, JSON.stringify(options)) }
}

const { PEER_PYTHON: python, PEER_RSCRIPT: rscript } = process.env

const peerCommands = {
  DuckDB: createNodeCommand('peers/duckdb.js', 'default'),
  'lean DuckDB': createNodeCommand('peers/duckdb.js', 'small'),
  Polars: python && [python, resolveBenchPath('peers/convert.py'), 'polars'],
  pyarrow: python && [python, resolveBenchPath('peers/convert.py'), 'pyarrow'],
  readr: rscript && [rscript, resolveBenchPath('peers/readr.R')],
  'papaparse + parquetjs-lite': createNodeCommand('peers/papaparse.js'),
}

export const NATIVE_PEERS = ['DuckDB', 'lean DuckDB', 'Polars', 'pyarrow', 'readr']

/** Returns a job for each installed peer in `names`. Each peer is given the delimiter, and infers the types. */
export function createPeerJobs(names, input, ...extra) {
  return names
    .filter((name) => peerCommands[name])
    .map((name) => ({
      name,
      isPeer: true,
      rows: input.rows,
      command: (out) => [...peerCommands[name], input.path, out, input.delimiter, ...extra],
    }))
}
