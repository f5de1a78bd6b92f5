import { readdirSync, readFileSync } from 'node:fs'
import { posix } from 'node:path'
import { expect, test } from 'vitest'

// The linter holds imports to the order of the top directories. These are the rules of the layout that it cannot state.

const files = readdirSync('src', { recursive: true, encoding: 'utf8' })
  .filter((name) => name.endsWith('.ts'))
  .map((name) => ({ path: name.replaceAll('\\', '/'), text: readFileSync(`src/${name}`, 'utf8') }))

test('no directory imports one that leads back to it', () => {
  const imports = new Map<string, Set<string>>()
  for (const { path, text } of files) {
    const from = posix.dirname(path)
    for (const [, target] of text.matchAll(/(?:from |import\()'(\.[^']+)'/g)) {
      const to = posix.dirname(posix.join(from, target))
      const isNested = [from, to].includes('.') || `${from}/`.startsWith(`${to}/`) || `${to}/`.startsWith(`${from}/`)
      if (!isNested) imports.set(from, (imports.get(from) ?? new Set()).add(to))
    }
  }
  const cyclic = [...imports].filter(([directory, direct]) => {
    const reached = new Set(direct)
    for (const next of reached) for (const further of imports.get(next) ?? []) reached.add(further)
    return reached.has(directory)
  })
  expect(imports.size).toBeGreaterThan(20)
  expect(cyclic.map(([directory]) => directory)).toEqual([])
})

test('a name is exported by one file', () => {
  // The entry for `require` has the same names as the other.
  const names = files
    .filter(({ path }) => path !== 'required.ts')
    .flatMap(({ text }) => [
      ...new Set(Array.from(text.matchAll(/^export (?:async )?(?:function\*?|class|interface|type|const) (\w+)/gm), ([, name]) => name)),
    ])
  expect(names).toContain('buildDataset')
  expect(names.filter((name, i) => names.indexOf(name) < i)).toEqual([])
})
