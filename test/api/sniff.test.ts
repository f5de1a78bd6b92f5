import { Readable } from 'node:stream'
import { buildDataset, sniff } from 'csvhive'
import { expect, onTestFinished, test, vi } from 'vitest'
import { expectRejection, generateCsv, listEntries, takeSnapshot } from '../fixtures.ts'
import { readBack, setUp } from '../support.ts'

const TEXT = 'Sales export\n\nid;zip;price;day;chunk\n1;007;1,5;31.01.2024;a\n2;12;NA;01.02.2024;b\n3;9;2,25\n'

test('sniff reports the same as a build, and its result builds the same files', async () => {
  const { dir, input, root } = setUp(TEXT)
  const sniffed = await sniff(input)
  expect(listEntries(dir)).toEqual(['input.csv'])
  const { dialect, columns, rows, problems } = await buildDataset(input, root)
  expect(sniffed).toEqual({ dialect, columns, rows, problems: { ...problems, file: null } })
  const { files } = takeSnapshot(root)
  await buildDataset(input, root, { schema: JSON.parse(JSON.stringify(sniffed)), ifExists: 'overwrite' })
  expect(takeSnapshot(root).files).toEqual(files)
})

test('an edited schema drops, reorders and retypes, and options override it', async () => {
  const { input, root } = setUp(TEXT)
  const { dialect } = await sniff(input)
  const columns = [{ name: 'price', type: 'decimal(5,2)' }, { name: 'id', type: 'int32' }, { name: 'day' }]
  await buildDataset(input, root, { schema: { dialect, columns }, types: { id: 'string' } })
  expect(await readBack(root)).toMatchObject({ names: ['price', 'id', 'day'], types: ['DECIMAL(5,2)', 'VARCHAR', 'DATE'] })
  await expectRejection(sniff(input, { schema: { columns: [{ name: 'id', type: 'number' }] } }), 'OPTION', /unknown type "number"/)
})

test('a long stream is counted under its final types, and its spool is removed', async () => {
  const { dir } = setUp('')
  vi.stubEnv('TMPDIR', dir)
  onTestFinished(() => void vi.unstubAllEnvs())
  const text = `${generateCsv('id,x', 400_000, (i) => `${i},${i % 2 ? 'NA' : i}`)}0,text\n`
  const { columns, rows } = await sniff(Readable.from([Buffer.from(text)]))
  expect([rows, columns[1]]).toMatchObject([400_001, { type: 'string', nulls: 0, reason: expect.stringContaining('line 400002') }])
  expect(listEntries(dir)).toEqual(['input.csv'])
})
