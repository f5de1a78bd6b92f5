import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { readBack, runCommand, setUp } from '../support.ts'

const TEXT = 'id;price\n1;2,5\n2\n3;1,25\n'

test('sniff prints the columns, problems and dialect', () => {
  const { stdout } = runCommand(['sniff', '-'], { input: TEXT })
  expect(stdout).toMatch(/^price +float64 +1.*1 problem.*3 rows; delimiter ";", quote ", header on line 1/ms)
})

test('build --schema takes back the JSON, edited', async () => {
  const { dir, input, root } = setUp(TEXT)
  const { stdout, stderr } = runCommand(['sniff', input, '--json'])
  expect([Object.keys(JSON.parse(stdout)), stderr]).toEqual([['dialect', 'columns'], '1 problem (1 short-row)\n'])
  const schema = join(dir, 'schema.json')
  writeFileSync(schema, stdout.replace('"float64"', '"decimal(5,2)"').replace('"id"', '"key"'))
  runCommand(['build', input, root, '--schema', schema])
  const { names, rows } = await readBack(root)
  expect([names, ...rows].map(String)).toEqual(['key,price', '1,2.50', '2,', '3,1.25'])
})

test('a --schema that is not JSON is wrong usage', () => {
  const { input } = setUp(TEXT)
  expect(runCommand(['sniff', input, '--schema', input])).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('csvhive sniff --json'),
  })
})
