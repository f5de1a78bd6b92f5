import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import * as csvhive from 'csvhive'
import { expect, test } from 'vitest'
import { runKilled } from '../fixtures.ts'
import { listFiles, project, runCommand, setUp } from '../support.ts'

// Programs, stored datasets and the recovery of a crashed run depend on these names. None may be removed or respelled.

const TEXT = 'Title\n\nid,at,price,note\n1,31.01.2024,"1.250,5",a\n2\n3,01.02.2024,7,007\n'

/** Returns the sorted paths of all keys of `value`, with the items of a list merged. */
function listKeys(value: unknown, prefix = ''): string[] {
  if (typeof value !== 'object' || value === null) return []
  const keys = Array.isArray(value)
    ? value.flatMap((item) => listKeys(item, prefix))
    : Object.entries(value).flatMap(([key, item]) => [prefix + key, ...listKeys(item, `${prefix}${key}.`)])
  return [...new Set(keys)].sort()
}

const listMatches = (text: string, pattern: RegExp) => [...new Set(Array.from(text.matchAll(pattern), ([, name]) => name))].sort().join(' ')
const readSource = (name: string) =>
  readFileSync(
    join(
      project,
      'src',
      listFiles(join(project, 'src')).find((path) => `/${path}`.endsWith(`/${name}`)),
    ),
    'utf8',
  )

test('exports', () => {
  expect(Object.keys(csvhive).sort().join(' ')).toMatchSnapshot()
  expect(
    listMatches(readFileSync(join(project, 'src', 'index.ts'), 'utf8').replace(/from '.*'/g, ''), /\b([A-Z]\w+)(?=,| \})/g),
  ).toMatchSnapshot()
})

test('error codes and problem kinds', () => {
  for (const name of ['error.ts', 'problem.ts']) expect(listMatches(readSource(name), /^ {2}\| '(.+)'$/gm)).toMatchSnapshot()
})

test('options', async () => {
  const options = { unknown: 1 } as never
  const calls = [
    () => csvhive.buildDataset('a', 'b', options),
    () => csvhive.sniff('a', options),
    () => csvhive.writeDataset([], 'b', options),
    () => csvhive.writeParquet([], options),
    () => csvhive.readParquet('a', options),
  ]
  for (const call of calls)
    expect(await call().catch(({ message }) => listMatches(message.split('options are')[1], /(\w+)/g))).toMatchSnapshot()
})

test.each(['build', 'sniff', 'convert', 'inspect', 'cat', 'ddl'])('flags of %s', (command) => {
  expect(listMatches(runCommand([command, '--help']).stdout, /^ {2}(?:-\w, )?(--[\w-]+)/gm)).toMatchSnapshot()
})

test('fields of results, contexts, reports and footers', async () => {
  const { input, root } = setUp(TEXT)
  const seen = {}
  const options = { partitionBy: 'year(at)', badRows: 'reject', ifExists: 'append', evolve: true, compression: 'gzip' } as const
  const result = await csvhive.buildDataset(input, root, {
    ...options,
    process: (_, context) => void Object.assign(seen, { context: Object.keys(context).sort() }),
    onProgress: (progress) => void Object.assign(seen, { progress: Object.keys(progress).sort() }),
  })
  const appended = await csvhive.buildDataset({ text: 'id,at,price,note,more\n4,02.02.2024,1,b,c\n' }, root, options)
  const { metadata, schema } = await csvhive.openParquet(root)
  const footers = metadata.files.map((file) => JSON.parse(file.metadata.csvhive))
  const inspected = JSON.parse(runCommand(['inspect', root, '--json']).stdout)
  const values = { result: [result, appended], sniffed: await csvhive.sniff(input), metadata, schema, footers, inspected }
  expect(listKeys(values).join('\n')).toMatchSnapshot()
  expect(seen).toMatchSnapshot()
})

test.each([
  ['beside the root', '/new$', false],
  ['inside the root', '/new/chunk=02/', true],
])('entries of a commit that is staged %s', async (_, path, isInside) => {
  const { dir, input, root } = setUp(TEXT)
  await csvhive.buildDataset(input, root)
  const args = ['build', input, root, '--if-exists', 'overwrite', '--chunk-size', '1']
  runKilled(args, { call: 'renameSync', path }, isInside ? root : undefined)
  const entries = listFiles(dir).map((name) => name.replace(/\.csvhive\/[^/]+/, '.csvhive/OWNER').replace(/\d+/g, 'N'))
  expect([...new Set(entries)].join('\n')).toMatchSnapshot()
})
