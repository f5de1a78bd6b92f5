import { readFileSync } from 'node:fs'

/**
 * Times the library named by the first argument on the Parquet file named by the second. Each function in `libraries` does its setup and
 * returns the call to time.
 */
export async function timeLibraryCall(libraries) {
  const [name, path] = process.argv.slice(2)
  const call = await libraries[name](new Uint8Array(readFileSync(path)))
  const start = performance.now()
  const bytes = await call()
  console.log(JSON.stringify({ seconds: (performance.now() - start) / 1000, bytes }))
}
