import { existsSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { buildDataset } from 'csvhive'
import { expect, test } from 'vitest'
import * as z from 'zod'
import { expectRejection, generateNumberedCsv } from '../fixtures.ts'
import { readBack, setUp } from '../support.ts'

const REJECT = { badRows: 'reject' } as const
const DAMAGED = 'id,name\n1,a\n2,b,surplus\n3,c\n'
const readText = (path: string) => readFileSync(path, 'utf8')

test.each([1, undefined])('an input that has the name of the rejects is kept, with a limit of %s', async (limit) => {
  const { input, root } = setUp(generateNumberedCsv(3), 'out.rejects.csv')
  await buildDataset(input, root, { ...REJECT, limit })
  expect(readText(input)).toBe(generateNumberedCsv(3))
})

test('files that the dataset did not write are neither removed nor replaced', async () => {
  const { input, root } = setUp(DAMAGED)
  const foreignFiles = [`${root}.rejects.csv`, `${root}.rejects.7.csv`]
  for (const path of foreignFiles) writeFileSync(path, 'mine\n')
  const { rejected } = await buildDataset(input, root, REJECT)
  expect(rejected.files.map(readText)).toEqual(['id,name\n2,b,surplus\n'])
  await buildDataset(input, root, { ifExists: 'overwrite' })
  expect([foreignFiles.map(readText), rejected.files.map(existsSync)]).toEqual([['mine\n', 'mine\n'], [false]])
})

test('a foreign file at the path of the report is not replaced', async () => {
  const { input, root } = setUp(DAMAGED)
  writeFileSync(`${root}.problems.jsonl`, 'mine\n')
  await expectRejection(buildDataset(input, root), 'OPTION', /problemsFile/)
  expect(readText(`${root}.problems.jsonl`)).toBe('mine\n')
})

test('inputs of one name with different column orders keep their own headers', async () => {
  const { root } = setUp('')
  const inputs = [{ text: 'net,tax\n100,19\n200,x\n' }, { text: 'tax,net\n57,300\nx,400\n' }]
  const { rejected } = await buildDataset(inputs, root, { ...REJECT, types: { tax: 'int32' } })
  expect(rejected.files.map(readText)).toEqual(['net,tax\n200,x\n', 'tax,net\nx,400\n'])
  for (const path of rejected.files) writeFileSync(path, readText(path).replace(/\bx/, '0'))
  await buildDataset(rejected.files, root, { ifExists: 'append' })
  expect((await readBack(root)).rows.join(' ')).toBe('100,19 300,57 200,0 400,0')
})

test.each(['', '*.csv'])('with the root inside the input directory, the pattern %j does not read the rejects', async (pattern) => {
  const { dir, root } = setUp(DAMAGED)
  for (const ifExists of ['error', 'append', 'overwrite'] as const) {
    await buildDataset(join(dir, pattern), root, { ...REJECT, ifExists })
    expect([(await readBack(root)).rows.join(' '), readText(`${root}.rejects.csv`)]).toEqual(['1,a 3,c', 'id,name\n2,b,surplus\n'])
  }
})

test('two rejected rows with stray quotes read back as two', async () => {
  const { input, root } = setUp('id,name,n\n1,"Al,x\n2,b,2\n3,c,3\n4,Di",y\n5,e,5\n'.replace('Di"', '"Di" "'))
  const { rejected } = await buildDataset(input, root, { ...REJECT, types: { n: 'int32' } })
  const copy = `${root}-rejects`
  await buildDataset(rejected.files, copy)
  expect([rejected.rows, (await readBack(copy)).rows.map(([id, , n]) => `${id}${n}`)]).toEqual([2, ['1x', '4y']])
})

test('a row that a whole-row refinement rejects does not affect types', async () => {
  const { input, root } = setUp('id,n\n1,5\n2,unknown\n3,7\n')
  await buildDataset(input, root, { ...REJECT, schema: z.looseObject({ id: z.int() }).refine(({ id }) => id !== 2) })
  expect(await readBack(root)).toMatchObject({
    types: ['BIGINT', 'BIGINT'],
    rows: [
      ['1', '5'],
      ['3', '7'],
    ],
  })
})
