import { appendFileSync, copyFileSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { gzipSync } from 'node:zlib'
import { buildDataset } from 'csvhive'
import { expect, test } from 'vitest'
import { expectRejection, generateCsv, generateLargeCsv, generateNumberedCsv, takeSnapshot } from '../fixtures.ts'
import { readBack, runCommand, runQuery, setUp, toParquetScan, toSqlLiteral } from '../support.ts'

const APPEND = { ifExists: 'append' } as const
const readIds = async (root: string) => (await readBack(root)).rows.map(([id]) => Number(id))
const createRange = (length: number) => Array.from({ length }, (_, i) => i + 1)
const countIds = async (root: string) => (await runQuery(`select count(id)::int, count(distinct id)::int from ${toParquetScan(root)}`))[0]

const ENCODINGS: [string, string, (text: string) => string | Buffer][] = [
  ['plain text', 'log.csv', (text) => text],
  ['CRLF', 'log.csv', (text) => text.replaceAll('\n', '\r\n')],
  ['no final line break', 'log.csv', (text) => text.trimEnd()],
  ['a title', 'log.csv', (text) => `Daily log\n\n${text}`],
  ['UTF-16', 'log.csv', (text) => Buffer.from(`\ufeff${text}`, 'utf16le')],
  ['gzip', 'log.csv.gz', (text) => gzipSync(text)],
]

test.each(ENCODINGS)('a file with %s that has grown adds only its new rows', async (_, name, encode) => {
  const { input, root } = setUp(encode(generateNumberedCsv(300)), name)
  await buildDataset(input, root)
  for (const rowCount of [301, 20_000, 20_500]) {
    writeFileSync(input, encode(generateNumberedCsv(rowCount)))
    expect((await buildDataset(input, root, APPEND)).grown).toMatchObject([{ source: input }])
    expect(await readIds(root)).toEqual(createRange(rowCount))
  }
  expect((await buildDataset(input, root, APPEND)).skipped).toEqual([input])
})

test.each(ENCODINGS)('a file with %s and three corrected rows is refused', async (_, name, encode) => {
  const { input, root } = setUp(encode(generateNumberedCsv(5000)), name)
  await buildDataset(input, root)
  const before = takeSnapshot(root)
  writeFileSync(input, encode(generateNumberedCsv(5000).replace(/,n(1|2500|5000)$/gm, ',fixed')))
  for (const ifLoaded of [undefined, 'error'] as const)
    await expectRejection(buildDataset(input, root, { ...APPEND, ifLoaded }), 'EXISTS', /has changed.*repeats rows.*`ifLoaded`/)
  expect(takeSnapshot(root)).toEqual(before)
  expect((await buildDataset(input, root, { ...APPEND, ifLoaded: 'append' })).rows).toBe(5000)
})

test.each([{}, { partitionBy: 'zone' }, { process() {} }, { resume: true }])(
  'with %o on threads, a large file is told apart as grown, corrected or new',
  async (extraOptions) => {
    const options = { ...APPEND, threads: 2, ...extraOptions }
    const { input, root } = setUp(generateLargeCsv())
    await buildDataset(input, root, options)
    appendFileSync(input, '100001,z1,1.10,2024-01-10,x\n')
    expect((await buildDataset(input, root, options)).rows).toBe(1)
    writeFileSync(input, generateLargeCsv('2.50'))
    await expectRejection(buildDataset(input, root, options), 'EXISTS', /repeats rows/)
    writeFileSync(input, generateLargeCsv().replace(/^(?=\d)/gm, '9000000'))
    await buildDataset(input, root, options)
    expect(await countIds(root)).toEqual([200_001, 200_001])
  },
)

test.each([
  ['reordered', (lines: string[]) => lines.toReversed()],
  ['shifted by half its rows', (lines: string[]) => [...lines.slice(500), ...lines.slice(500).map((line) => `70${line}`)]],
  ['cut short', (lines: string[]) => lines.slice(0, 600)],
])('a file that was %s is refused', async (_, edit) => {
  const { input, root } = setUp(generateNumberedCsv(1000))
  await buildDataset(input, root)
  const [header, ...lines] = generateNumberedCsv(1000).trimEnd().split('\n')
  writeFileSync(input, [header, ...edit(lines), ''].join('\n'))
  await expectRejection(buildDataset(input, root, APPEND), 'EXISTS', /repeats rows of it, such as the one on line \d+/)
})

test('a file whose last loaded record was incomplete is refused', async () => {
  const { input, root } = setUp('id,name\n1,a\n2,b')
  await buildDataset(input, root)
  appendFileSync(input, 'cd\n3,e\n')
  await expectRejection(buildDataset(input, root, APPEND), 'EXISTS', /has changed/)
})

test('the command names the first new line, and problems keep the line numbers of the file', async () => {
  const { input, root } = setUp('id,name\n1,"a\nb"\n')
  await buildDataset(input, root)
  appendFileSync(input, '2,c\n3,d,surplus\n')
  expect(runCommand(['build', input, root, '--if-exists', 'append', '--if-loaded', 'error']).stderr).toMatch(/already holds the start of/)
  expect(runCommand(['build', input, root, '--if-exists', 'append']).stderr).toMatch(
    /line 5: expected 2 cells.*has grown.*from line 4.*Wrote 2 rows/s,
  )
})

test('rows that `skipFooter` left out are loaded once the file has grown past them', async () => {
  const { input, root } = setUp(generateNumberedCsv(5))
  await buildDataset(input, root, { skipFooter: 1 })
  writeFileSync(input, generateNumberedCsv(8))
  await buildDataset(input, root, { ...APPEND, skipFooter: 1 })
  expect(await readIds(root)).toEqual(createRange(7))
})

test('after another program has rewritten a data file, an append is refused until `ifLoaded` overrides it', async () => {
  const { dir, root } = setUp('')
  const writeInput = (id: number) =>
    writeFileSync(
      join(dir, `day-${id}.csv`),
      generateCsv('id', 1, () => id),
    )
  const appendAll = (options = {}) => buildDataset(join(dir, 'day-*.csv'), root, { ...APPEND, ...options })
  for (const id of createRange(4)) {
    writeInput(id)
    await appendAll()
  }
  const [file, rewritten] = [join(root, 'chunk=03', 'data.parquet'), join(dir, 'rewritten.parquet')]
  await runQuery(`copy (from ${toParquetScan(file)}) to ${toSqlLiteral(rewritten)}`)
  copyFileSync(rewritten, file)
  await expectRejection(appendAll(), 'EXISTS', /already holds .*day-\d.csv: the list of the inputs of chunk 3 is lost.*`ifLoaded`/)
  for (const id of createRange(4)) rmSync(join(dir, `day-${id}.csv`))
  writeInput(5)
  await appendAll({ ifLoaded: 'append' })
  writeInput(6)
  await appendAll()
  expect(await readIds(root)).toEqual(createRange(6))
})
