import { spawnSync } from 'node:child_process'
import {
  appendFileSync,
  closeSync,
  copyFileSync,
  createReadStream,
  createWriteStream,
  mkdirSync,
  openSync,
  readFileSync,
  statSync,
  writeFileSync,
} from 'node:fs'
import { basename, dirname, join } from 'node:path'
import { pipeline } from 'node:stream/promises'
import { createRandom } from './random.js'
import { shapes } from './shapes.js'
import { getOrCreatePath } from './workloads.js'

/** For each file extension, the command that writes such an archive to standard output. */
export const compressors = {
  gz: ['gzip', '-c'],
  bz2: ['bzip2', '-c'],
  // Level 3 keeps the compression of 500 MB to a few minutes.
  xz: ['xz', '-c', '-3', '-T0'],
  zst: ['zstd', '-cq'],
  zip: ['zip', '-jq', '-'],
}

const getOrCreateSibling = (input, name, write) => getOrCreatePath(dirname(input.path), name.replace('*', basename(input.path)), write)

/** Returns `input` compressed in the format `extension`, or undefined if the compressor is not installed. */
export async function createArchive(input, extension) {
  const [program, ...flags] = compressors[extension]
  if (spawnSync(program, ['-h'], { stdio: 'ignore' }).error) return undefined
  const path = await getOrCreateSibling(input, `*.${extension}`, (target) => {
    const file = openSync(target, 'w')
    const { status } = spawnSync(program, [...flags, input.path], { stdio: ['ignore', file, 'inherit'] })
    closeSync(file)
    if (status !== 0) throw new Error(`${program} failed`)
  })
  return { ...input, path }
}

/** Returns a workload with the rows of `input` repeated ten times. */
export async function createTenfoldInput(input) {
  const start = `${shapes[input.name].make(createRandom(1)).header.join(input.delimiter)}\n`.length
  const path = await getOrCreateSibling(input, 'tenfold-*', async (target) => {
    copyFileSync(input.path, target)
    for (let i = 1; i < 10; i++) await pipeline(createReadStream(input.path, { start }), createWriteStream(target, { flags: 'a' }))
  })
  return { ...input, path, bytes: statSync(path).size, rows: input.rows * 10 }
}

/** Returns `input` with one more row, whose first field changes a numeric column to string. */
export async function createLateTypeInput(input) {
  const path = await getOrCreateSibling(input, 'retyped-*', (target) => {
    copyFileSync(input.path, target)
    appendFileSync(target, `${shapes[input.name].make(createRandom(1)).row(0).with(0, 'unknown').join(input.delimiter)}\n`)
  })
  return { ...input, path, rows: input.rows + 1 }
}

/**
 * Returns `input`, which has long fields, preceded by enough short rows that the plan expects short records. A worker's search for a split
 * boundary then starts inside a quoted field.
 */
export async function createMisleadingInput(input) {
  const header = `${shapes[input.name].make(createRandom(1)).header.join()}\n`
  const rows = 100_000
  const path = await getOrCreateSibling(input, 'misleading-*', async (target) => {
    writeFileSync(target, header + '0,short,"a row, in quotes"\n'.repeat(rows))
    await pipeline(createReadStream(input.path, { start: header.length }), createWriteStream(target, { flags: 'a' }))
  })
  return { ...input, path, rows: input.rows + rows }
}

/** Divides the lines of `input` among `fileCount` files, and returns a workload whose path is their glob. */
export async function createSplitInputs(input, fileCount) {
  const directory = await getOrCreateSibling(input, `*.${fileCount}-parts`, (target) => {
    mkdirSync(target)
    const [header, ...lines] = readFileSync(input.path, 'utf8').trimEnd().split('\n')
    const getStartIndex = (i) => Math.floor((lines.length * i) / fileCount)
    for (let i = 0; i < fileCount; i++)
      writeFileSync(join(target, `${i}.csv`), [header, ...lines.slice(getStartIndex(i), getStartIndex(i + 1)), ''].join('\n'))
  })
  return { ...input, path: join(directory, '*.csv') }
}
