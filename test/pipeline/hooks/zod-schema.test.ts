import { buildDataset } from 'csvhive'
import { expect, test } from 'vitest'
import * as z from 'zod'
import { expectRejection } from '../../fixtures.ts'
import { readBack, setUp } from '../../support.ts'

async function buildWithSchema(text: string, schema: z.ZodType, options = {}) {
  const { input, root } = setUp(text)
  const { problems } = await buildDataset(input, root, { schema, ...options })
  return { problems: problems.first, ...(await readBack(root)) }
}

test('the schema sets the types, and columns that it does not list are kept', async () => {
  const schema = z.object({ zip: z.string(), x: z.number(), n: z.int32(), big: z.bigint(), day: z.date(), size: z.enum(['1', '2']) })
  const hookRows = []
  const { types } = await buildWithSchema('zip,x,n,big,day,size,other\n12,1,2,3,2024-01-31,1,true\n', schema, {
    process: (rows) => void hookRows.push(...rows),
  })
  expect(types).toEqual(['VARCHAR', 'DOUBLE', 'INTEGER', 'BIGINT', 'DATE', 'VARCHAR', 'BOOLEAN'])
  expect(hookRows).toEqual([{ zip: '12', x: 1, n: 2, big: 3n, day: new Date('2024-01-31'), size: '1', other: true }])
})

test.each([{}, { process() {} }, { processTable() {} }])('with %o, a row that fails is left out and reported whole', async (hook) => {
  const schema = z.object({ id: z.int(), fare: z.number().positive('a fare above zero') }).refine(async ({ id }) => id !== 3, 'not 3')
  const { rows, problems } = await buildWithSchema('id,fare\n1,2.5\n2,"-1"\n3,1\n9007199254740993,1\n5,1\n', schema, {
    chunkSize: 2,
    ...hook,
  })
  expect(rows.map(([id]) => id)).toEqual(['1', '5'])
  expect(problems).toMatchObject([
    { kind: 'schema', line: 3, row: 2, column: 'fare', expected: 'a fare above zero', actual: '-1', record: '2,"-1"' },
    { kind: 'schema', row: 3, column: null, expected: 'not 3', record: '3,1' },
    { kind: 'schema', row: 4, column: 'id', actual: '9007199254740993' },
  ])
})

test('an empty field suits optional, nullable and default, and transforms apply', async () => {
  const schema = z.object({ a: z.int().optional(), b: z.int().nullable(), c: z.int().default(7), d: z.string().toUpperCase() })
  expect(await buildWithSchema('a,b,c,d\n,,,x\n', schema)).toMatchObject({ rows: [[null, null, '7', 'X']], problems: [] })
})

test('a transform of the whole row may rename what the schema lists', async () => {
  const schema = z.object({ id: z.int() }).transform(({ id }) => ({ key: id }))
  expect(await buildWithSchema('id,other\n1,x\n', schema)).toMatchObject({ names: ['other', 'key'], rows: [['x', '1']] })
})

test('a schema that is no object, or names no column, is refused', async () => {
  await expectRejection(buildWithSchema('id\n1\n', z.string()), 'OPTION', /must be a zod object/)
  await expectRejection(buildWithSchema('id\n1\n', z.object({ nope: z.int() })), 'OPTION', /`schema` names the column "nope"/)
})

test.each([
  ['default', z.number().default(0)],
  ['optional', z.number().optional()],
  ['coerce', z.coerce.number()],
])('a field that cannot be read fails its row, also under %s', async (_, n) => {
  const { rows, problems } = await buildWithSchema('id,n\n1,2.5\n2,abc\n', z.object({ n }))
  expect(rows).toEqual([['1', '2.5']])
  expect(problems.at(-1)).toMatchObject({ kind: 'schema', line: 3, column: 'n', actual: 'abc', record: '2,abc' })
})

test('coercion makes no value of an empty field, but catch may', async () => {
  expect((await buildWithSchema('id,n\n1,2\n2,\n', z.object({ n: z.coerce.number() }))).rows).toEqual([['1', '2.0']])
  expect((await buildWithSchema('id,n\n1,x\n', z.object({ n: z.int().catch(-1) }))).rows).toEqual([['1', '-1']])
})

test.each([
  [z.array(z.int()), ['[1, 2]', '[]'], ['[1, 2]', '[]']],
  [z.array(z.array(z.int().nullable())), ['[[1, null]]'], ['[[1, NULL]]']],
  [z.array(z.date()), ['["2024-01-31"]'], ['[2024-01-31]']],
  [z.array(z.date()), ['["2024-01-31T10:00:00+01:00"]'], ["['2024-01-31 09:00:00+00']"]],
  [z.array(z.bigint()), ['[9007199254740993]'], ['[9007199254740993]']],
  [z.string().or(z.literal('')), ['007', '12', ''], ['007', '12', '']],
  [z.email().or(z.literal('')), ['a@b.de', ''], ['a@b.de', '']],
  [z.number().or(z.literal('')), ['1.5', ''], ['1.5', null]],
  [z.int().or(z.literal('NA')), ['1', 'NA'], ['1', null]],
  [z.union([z.string(), z.null()]), ['12', ''], ['12', null]],
  [z.union([z.date(), z.undefined()]), ['2024-01-31', ''], ['2024-01-31', null]],
  [z.union([z.int(), z.number(), z.null()]), ['1', '1.5', ''], ['1.0', '1.5', null]],
  [z.literal([1, 2, null]), ['1', ''], ['1', null]],
  [z.lazy(() => z.string()), ['12'], ['12']],
  [z.uint64(), ['1', '18446744073709551615'], ['1', '18446744073709551615']],
])('field %# takes its valid fields', async (v, columnValues, values) => {
  const { rows, problems } = await buildWithSchema(`v\tid\n${columnValues.map((item) => `${item}\t1\n`).join('')}`, z.object({ v }), {
    quote: 'none',
  })
  expect([rows.map(([value]) => value), problems]).toEqual([values, []])
})

test('an async refinement runs once for each row, and one that rejects fails the build', async () => {
  let callCount = 0
  await buildWithSchema('id\n1\n2\n', z.object({ id: z.int().refine(async () => ++callCount) }))
  expect(callCount).toBe(2)
  const schema = z.object({ id: z.int() }).superRefine(() => Promise.reject(new Error('no database')))
  await expectRejection(buildWithSchema('id\n1\n', schema), 'HOOK', /no database/)
})

test('a schema that rejects every row fails the build, and the old dataset stays', async () => {
  const { input, root } = setUp('id\n1\n2\n')
  await buildDataset(input, root)
  const options = { schema: z.object({ id: z.int().negative() }), ifExists: 'overwrite', chunkSize: 1 } as const
  await expectRejection(buildDataset(input, root, options), 'SCHEMA', /rejects every row.*line 2, column "id"/)
  expect((await readBack(root)).rows).toHaveLength(2)
  expect((await buildDataset({ text: 'id\n' }, root, options)).rows).toBe(0)
})

test('an empty field does not stand for a listed text', async () => {
  const schema = z.object({
    n: z
      .number()
      .or(z.literal('all'))
      .transform((n) => (n === 'all' ? -1 : n)),
  })
  expect((await buildWithSchema('id,n\n1,\n2,all\n', schema)).rows).toEqual([['2', '-1.0']])
})
