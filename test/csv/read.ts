import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { type BuildOptions, buildDataset, type Problem } from 'csvhive'
import { createTestDirectory, readBack } from '../support.ts'

export const generateLines = (count: number, formatLine: (i: number) => string) =>
  Array.from({ length: count }, (_, i) => `${formatLine(i + 1)}\n`).join('')

function writeInputs(texts: (string | Uint8Array)[]) {
  const dir = createTestDirectory()
  const paths = texts.map((_, i) => join(dir, `${i + 1}.csv`))
  for (const [i, path] of paths.entries()) writeFileSync(path, texts[i])
  return { paths, root: join(dir, 'out') }
}

/** Builds a dataset from `text`, which is one input or several, and returns the result with every problem in its report. */
export async function buildFromText(text: string | Uint8Array | string[], options: BuildOptions = {}) {
  const { paths, root } = writeInputs(Array.isArray(text) ? text : [text])
  const result = await buildDataset(paths, root, options)
  const report = result.problems.file ? readFileSync(result.problems.file, 'utf8').trimEnd().split('\n') : []
  const problems = report.map((line) => JSON.parse(line) as Problem)
  return { result, paths, root, problems, kinds: problems.map(({ kind }) => kind), types: result.columns.map(({ type }) => type) }
}

/** Calls `buildFromText`, and adds the names, rows and stored types that DuckDB reads. */
export async function buildAndRead(text: string | Uint8Array | string[], options: BuildOptions = {}) {
  const built = await buildFromText(text, options)
  const { names, rows, types: stored } = await readBack(built.root)
  return { ...built, names, rows, stored }
}

/** Builds a table whose column `v` holds `values`, and returns that column's description, values and problems. */
export async function readFields(values: string[], options: BuildOptions = {}, delimiter = '\t') {
  const text = `v${delimiter}i\n${values.map((field) => `${field}${delimiter}1\n`).join('')}`
  const { result, rows, problems, kinds } = await buildAndRead(text, { delimiter, header: true, skip: 0, ...options })
  return { ...result.columns[0], values: rows.map(([value]) => value), problems, kinds }
}
