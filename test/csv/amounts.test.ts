import { buildDataset, readParquet, sniff } from 'csvhive'
import { expect, test } from 'vitest'
import { expectRejection } from '../fixtures.ts'
import { readBack } from '../support.ts'
import { buildFromText, generateLines, readFields } from './read.ts'

test.each([
  [['$5', '-$7', '$-8', '($9)', '$1,250', 'NA'], '$', ['5', '-7', '-8', '-9', '1250', null]],
  [['1.234,50 €', '−2,25\u00a0€', '3,10€-'], '€', ['1234.5', '-2.25', '-3.1']],
  [['R$ 2,50', 'R$ (1,75)'], 'R$', ['2.5', '-1.75']],
  [['₹12,34,567.50', '₹1,000'], '₹', ['1234567.5', '1000.0']],
  [['£.50', '£823456789012345.67'], '£', ['0.50', '823456789012345.67']],
])('%j are numbers, and the sign %s is kept', async (fields, currency, values) => {
  const column = await readFields(fields)
  expect(column).toMatchObject({ values, spelling: { currency }, reason: expect.stringContaining(`amounts in ${currency},`), kinds: [] })
})

test.each([
  [['$5', '€5'], /"€5" on line 3 is in another currency than "\$5"/],
  [['$5', 'US$5'], /another currency/],
  [['$5', '7'], /"v=float64"/],
  [['1.5', '(87.65)'], /"\(87.65\)" on line 3 is a number only if.*"v=float64"/],
  [['12.5%'], /"v=float64"/],
  [['12,34,567.50'], /"v=float64"/],
  [['€1.250', '€2.300'], /`decimal` or `thousands`/],
  [['$5', '$5k'], /but for "\$5k"/],
  [['$5', '$007'], /\$007/],
  [['$5', '--$5', '($5', '$5$'], /but for/],
])('%j stay text, and the reason says why', async (values, reason) => {
  expect(await readFields(values)).toMatchObject({ type: 'string', values, reason: expect.stringMatching(reason) })
})

test('a declared number reads amounts, and nothing that only resembles one', async () => {
  const fields = ['(87.65)', '5.25-', '−5.5', "'-75.63", '12,34,567.50', '12.5 %', '$3', '4', '(-5)', '-5-', '5 kg', "'5", '1,2,3', '$5%']
  const { values, kinds } = await readFields(fields, { types: { v: 'decimal(9,2)' } })
  expect(values).toEqual(['-87.65', '-5.25', '-5.50', '-75.63', '1234567.50', '12.50', '3.00', '4.00', ...Array(6).fill(null)])
  expect(kinds).toEqual(Array(6).fill('misfit'))
})

const MANY_AMOUNTS = `id,v\n${generateLines(300_000, (i) => `${i},$${i}.50`)}`

test.each([{}, { process() {} }])('with %o, a late second currency makes text, or misfits of a declared column', async (options) => {
  const { root } = await buildFromText(`${MANY_AMOUNTS}0,€1.00\n`, options)
  expect((await readParquet(root, { limit: 1 })).getChild('v').get(0)).toBe('$1.50')
  const declared = await buildFromText(`id,v\n1,$1\n${'2,5\n'.repeat(300_000)}0,€1\n`, { ...options, types: { id: 'int32', v: 'int32' } })
  expect(declared.problems.map(({ actual }) => actual)).toEqual(['$1', '€1'])
})

test('amounts may start late, and a late bare number makes them text', async () => {
  const { result } = await buildFromText(`id,v\n${'1,\n'.repeat(300_000)}2,$5\n`)
  expect(result.columns[1]).toMatchObject({ type: 'int64', spelling: { currency: '$' } })
  expect((await buildFromText(`${MANY_AMOUNTS}0,7\n`)).types).toEqual(['int64', 'string'])
})

test('a dataset and a schema require their currency in later rows', async () => {
  const text = 'v,n\n$1.50,1\n'
  const { root } = await buildFromText(text)
  const append = (row: string, options = {}) =>
    buildDataset({ text: `v,n\n${row}\n` }, root, { ifExists: 'append', header: true, ...options })
  await append('$2.50,2')
  await expectRejection(append('€3.50,3'), 'SCHEMA', /€3.50/)
  await expectRejection(append('€3.50,3', { evolve: true }), 'SCHEMA', /€3.50/)
  await expectRejection(append('$3.50,$3'), 'SCHEMA', /"\$3"/)
  await append('$3.50,(3)', { types: { n: 'int64' } })
  expect((await readBack(root)).rows.join(' ')).toBe('1.5,1 2.5,2 3.5,-3')
  expect((await buildFromText('v,n\n€1.50,1\n', { schema: await sniff({ text }) })).kinds).toEqual(['misfit'])
})

test('a declared boolean reads letters and words, which are otherwise text', async () => {
  const values = ['t', 'F', 'y', 'N', 'YES', 'no', 'yep']
  expect((await readFields(values, { types: { v: 'boolean' } })).values).toEqual(['true', 'false', 'true', 'false', 'true', 'false', null])
  expect((await readFields(['true', 'y'])).type).toBe('string')
})

test('`trueValues` and `falseValues` count for inference and are remembered, but numbers stay numbers', async () => {
  const options = { trueValues: ['Ja', '-1'], falseValues: ['nein'] }
  const { root, types } = await buildFromText('a,b,c\nJA,-1,ja\nNein,-1,vielleicht\n', options)
  await buildDataset({ text: 'a,b,c\nja,2,x\n' }, root, { ifExists: 'append' })
  expect([types, (await readBack(root)).rows.map(([a]) => a)]).toEqual([
    ['boolean', 'int64', 'string'],
    ['true', 'false', 'true'],
  ])
  await expectRejection(buildFromText('a\n1\n', { trueValues: ['x'], falseValues: ['X'] }), 'OPTION', /both have "x"/)
})

test('two late currencies in a declared column are reported with a hook too', async () => {
  const text = `v\n${'1.5\n'.repeat(3_000_000)}$2.5\n€3.5\n`
  const { kinds } = await buildFromText(text, { types: { v: 'float64' }, processTable() {} })
  expect(kinds).toEqual(['misfit', 'misfit'])
})
