import { buildDataset, sniff } from 'csvhive'
import { expect, test } from 'vitest'
import { expectRejection } from '../fixtures.ts'
import { readBack, setUp } from '../support.ts'

const TITLE = 'Sales export\nMade on 31 January\n\n'
const sniffSchema = async (text: string, options = {}) => JSON.parse(JSON.stringify(await sniff({ text }, options)))

test.each(['', 'Sales\n', TITLE, `${TITLE}Second edition\n\n`])('a schema sniffed under a title skips no row after %j', async (title) => {
  const schema = await sniffSchema(`${TITLE}id,name\n1,a\n2,b\n`)
  const { input, root } = setUp(`${title}id,name\n1,a\n2,b\n3,c\n4,d\n5,e\n`)
  await buildDataset(input, root, { schema })
  expect((await readBack(root)).rows.join(' ')).toBe('1,a 2,b 3,c 4,d 5,e')
})

test('the same holds without a header', async () => {
  const schema = await sniffSchema('Export\n\n1,2\n3,4\n', { header: false, skip: 2 })
  const { input, root } = setUp('5,6\n7,8\n9,10\n')
  await buildDataset(input, root, { schema })
  expect((await readBack(root)).rows.join(' ')).toBe('5,6 7,8 9,10')
})

test('a schema of clean names matches columns by name', async () => {
  const schema = await sniffSchema('Order ID,Net Amount,Tax Amount\n1,100,19\n', { cleanNames: true })
  const { input, root } = setUp('Order ID,Tax Amount,Net Amount\n2,38,200\n')
  await buildDataset(input, root, { schema, strict: true })
  const { names, rows } = await readBack(root)
  expect(Object.fromEntries(names.map((name, i) => [name, rows[0][i]]))).toEqual({ order_id: '2', net_amount: '200', tax_amount: '38' })
  await expectRejection(
    buildDataset({ text: 'Order ID,VAT,Net\n3,57,300\n' }, root, { schema, ifExists: 'overwrite' }),
    'OPTION',
    /"net_amount"/,
  )
})
