import { buildDataset } from 'csvhive'
import { expect, test } from 'vitest'
import * as z from 'zod'
import { expectRejection, generateCsv } from '../../fixtures.ts'
import { readBack, setUp } from '../../support.ts'

const TIMESTAMPS = ['2024-01-31 09:30:00', '2024-01-31 09:30:00.123456', '1969-12-31 23:59:59.999999', '2024-01-31 09:30:00.123']
const TEXT = `at\n${TIMESTAMPS.join('\n')}\n`
const readColumn = async (root: string, index = 0) => (await readBack(root)).rows.map((row) => row[index])

test.each([
  ['z.date()', { schema: z.object({ at: z.date() }) }],
  ['z.coerce.date()', { schema: z.object({ at: z.coerce.date() }) }],
  ['a filter', { process: (rows) => rows.filter(({ at }) => at instanceof Date && at >= new Date(-1)) }],
  ['a copy of each row', { process: (rows) => rows.map((row) => ({ ...row })) }],
  ['a structured clone', { process: (rows) => structuredClone(rows) }],
  ['another column name', { process: (rows) => rows.map(({ at }) => ({ moved: at })) }],
])('a timestamp keeps its microseconds through %s', async (_, options) => {
  const { input, root } = setUp(TEXT)
  expect(await buildDataset(input, root, { strict: true, ...options })).toMatchObject({ rows: 4, rejected: { rows: 0 } })
  expect(await readColumn(root)).toEqual(TIMESTAMPS)
})

test('a Date that a hook changes is stored as changed', async () => {
  const { input, root } = setUp('at\n2024-01-31 09:30:00.123456\n')
  await buildDataset(input, root, { process: ([{ at }]) => void (at as Date).setUTCHours(0, 0, 0, 0) })
  expect(await readColumn(root)).toEqual(['2024-01-31 00:00:00'])
})

test('z.number() accepts a declared decimal', async () => {
  const { input, root } = setUp('price\n1.10\n-7.25\n')
  const result = await buildDataset(input, root, { types: { price: 'decimal(9,2)' }, schema: z.object({ price: z.number().positive() }) })
  expect([result.rejected.rows, await readBack(root)]).toMatchObject([1, { types: ['DECIMAL(9,2)'], rows: [['1.10']] }])
})

test('a currency sign that first appears late is read with a hook as without', async () => {
  const { input, root } = setUp(generateCsv('id,price', 150_000, (i) => `${i},${i === 149_999 ? '$5.50' : '1.25'}`))
  for (const options of [{}, { process() {} }]) {
    await buildDataset(input, root, { ifExists: 'overwrite', strict: true, types: { id: 'int32', price: 'float64' }, ...options })
    expect((await readColumn(root, 1)).slice(-3)).toEqual(['1.25', '5.5', '1.25'])
  }
})

test('a lone surrogate is never replaced silently', async () => {
  const { input, root } = setUp('tags\n"[""a"",""\\ud83d""]"\n"[""\\ud83d\\ude00""]"\n')
  const { problems } = await buildDataset(input, root, { types: { tags: 'list<string>' } })
  expect([problems.byKind, await readColumn(root)]).toEqual([{ misfit: 1 }, [null, '[😀]']])
  const overwrite = { ifExists: 'overwrite' } as const
  await expectRejection(buildDataset(input, root, { ...overwrite, process: () => [{ tags: ['\ud83d'] }] }), 'SCHEMA', /does not fit string/)
  await expectRejection(buildDataset({ text: 'a\n\ud83d\n' }, root, overwrite), 'ENCODING', /surrogate/)
})
