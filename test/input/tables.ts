import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { buildDataset, CsvhiveError } from 'csvhive'
import { expect } from 'vitest'
import { createTestDirectory, readBack } from '../support.ts'

type Input = Parameters<typeof buildDataset>[0]
type Options = Parameters<typeof buildDataset>[2]

export const trees = `id,tree\n${Array.from({ length: 3000 }, (_, index) => `${index + 1},${['elm', 'fir', 'oak'][index % 3]}\n`).join('')}`

/** Rows that continue `trees`: a long run of one letter, then one row many times. */
export const moreTrees = `3001,${'h'.repeat(300_000)}\n${'3002,ash\n'.repeat(100_000)}`

export const getFixturePath = (name: string): string => fileURLToPath(new URL(`fixtures/${name}`, import.meta.url))
export const readFixture = (name: string): Buffer => readFileSync(getFixturePath(name))

export async function readDatasetAsCsv(root: string): Promise<string> {
  const { names, rows } = await readBack(root)
  return [names, ...rows].map((row) => `${row.join(',')}\n`).join('')
}

/** Builds a dataset, checks that no spool is left beside it, and returns its content as CSV. */
export async function buildAndFormat(input: Input, options?: Options): Promise<string> {
  const dir = createTestDirectory()
  await buildDataset(input, join(dir, 'out'), options)
  expect(readdirSync(dir).filter((name) => name !== 'out.problems.jsonl')).toEqual(['out'])
  return readDatasetAsCsv(join(dir, 'out'))
}

/** Checks that a build fails and leaves nothing, and returns the error as `CODE: message`. */
export async function captureBuildError(input: Input, options?: Options): Promise<string> {
  const dir = createTestDirectory()
  const error = await buildDataset(input, join(dir, 'out'), options).catch((caught: unknown) => caught)
  expect(error).toBeInstanceOf(CsvhiveError)
  expect(readdirSync(dir)).toEqual([])
  const { code, message } = error as CsvhiveError
  return `${code}: ${message}`
}

export async function* iterateInChunks<T extends string | Uint8Array>(content: T, length: number): AsyncGenerator<T> {
  for (let start = 0; start < content.length; start += length) yield content.slice(start, start + length) as T
}
