// Writes a seeded workload. Usage: node test/bench/workloads.js NAME MEGABYTES OUT
import { closeSync, existsSync, mkdirSync, openSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { pathToFileURL } from 'node:url'
import { createRandom } from './random.js'
import { shapes } from './shapes.js'

const BLOCK_ROWS = 200

/** Writes whole blocks of rows until the file is large enough, and returns the number of rows. */
function writeWorkload(name, megabytes, path) {
  const { make, delimiter = ',', lineEnd = '\n' } = shapes[name]
  const { header, row } = make(createRandom(1))
  const file = openSync(path, 'w')
  let [bytes, rows] = [0, 0]
  for (let text = header.join(delimiter) + lineEnd; bytes < megabytes * 1e6; text = '') {
    for (let i = 0; i < BLOCK_ROWS && text.length < 1e6; i++) text += row(rows++).join(delimiter) + lineEnd
    const block = Buffer.from(text)
    writeFileSync(file, block)
    bytes += block.length
  }
  closeSync(file)
  return rows
}

/** Returns the path of `name` in `directory`. Calls `write` to create it unless an earlier run has done so. */
export async function getOrCreatePath(directory, name, write) {
  const path = join(directory, name)
  if (existsSync(path)) return path
  console.error(`making ${path}`)
  mkdirSync(directory, { recursive: true })
  const partial = join(directory, `partial-${name}`)
  rmSync(partial, { recursive: true, force: true })
  await write(partial)
  renameSync(partial, path)
  return path
}

/** Returns the path, byte size, row count and delimiter of the workload `name`, and generates its file if necessary. */
export async function getWorkload(directory, name, megabytes) {
  const rowCountPath = join(directory, `${name}-${megabytes}.rows`)
  const path = await getOrCreatePath(directory, `${name}-${megabytes}.csv`, (target) =>
    writeFileSync(rowCountPath, String(writeWorkload(name, megabytes, target))),
  )
  return {
    name,
    path,
    bytes: statSync(path).size,
    rows: Number(readFileSync(rowCountPath, 'utf8')),
    delimiter: shapes[name].delimiter ?? ',',
  }
}

if (import.meta.url === pathToFileURL(process.argv[1]).href) {
  const [name, megabytes, path] = process.argv.slice(2)
  if (Object.hasOwn(shapes, name) && megabytes > 0 && path) console.log(`${path}: ${writeWorkload(name, Number(megabytes), path)} rows`)
  else {
    console.error('Usage: node test/bench/workloads.js NAME MEGABYTES OUT')
    for (const [shapeName, { about }] of Object.entries(shapes)) console.error(`  ${shapeName.padEnd(12)}${about}`)
    process.exitCode = 2
  }
}
