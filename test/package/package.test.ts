import { cpSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, realpathSync, rmSync, statSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { afterAll, expect, test } from 'vitest'
import { generateCsv, generateLargeCsv } from '../fixtures.ts'
import { followGuide, runInDirectory } from '../guides.ts'
import { getFixturePath } from '../input/tables.ts'
import { createTestDirectory, listFiles, project, readBack, runCommand } from '../support.ts'

// The package as users get it: packed, and installed outside the checkout.

const workDirectory = realpathSync(mkdtempSync(join(tmpdir(), 'csvhive-package-')))
afterAll(() => rmSync(workDirectory, { recursive: true }))
await runInDirectory(project, 'npm', 'pack', '--ignore-scripts', '--pack-destination', workDirectory)
const [tarball] = readdirSync(workDirectory)

async function installPackage(name: string, ...flags: string[]) {
  const cwd = join(workDirectory, name)
  mkdirSync(cwd)
  writeFileSync(join(cwd, 'package.json'), '{ "type": "module" }')
  await runInDirectory(cwd, 'npm', 'install', '--no-audit', join(workDirectory, tarball), ...flags)
  return cwd
}
const [fullInstall, minimalInstall] = [await installPackage('full'), await installPackage('minimal', '--omit=optional', '--omit=peer')]
const footprint = {
  packages: (await runInDirectory(fullInstall, 'npm', 'ls', '--all', '--parseable')).trim().split('\n').length - 1,
  bytes: listFiles(join(fullInstall, 'node_modules')).reduce(
    (sum, name) => sum + statSync(join(fullInstall, 'node_modules', name)).size,
    0,
  ),
}

const input = join(workDirectory, 'large.csv')
writeFileSync(input, generateLargeCsv())
runCommand(['build', input, join(workDirectory, 'expected')])
const expected = JSON.stringify(await readBack(join(workDirectory, 'expected')))
const expectCompleteDataset = async (root: string) => expect(JSON.stringify(await readBack(root)) === expected).toBe(true)
const captureStderr = (job: Promise<string>) =>
  job.then(
    () => '',
    ({ stderr }) => stderr,
  )

test('the installation is small', () => {
  expect(footprint.packages).toBeLessThan(55)
  expect(footprint.bytes).toBeLessThan(18e6)
})

test.each(['convert', 'clean', 'nightly', 'rejects', 'upload', 'deploy'])('the guide %s can be followed', async (name) => {
  if (name !== 'convert') cpSync(join(project, 'samples'), join(fullInstall, 'samples'), { recursive: true })
  await followGuide(`docs/guides/${name}.md`, fullInstall, { installs: true })
})

test("the installed README's links lead somewhere", () => {
  const links = Array.from(
    readFileSync(join(minimalInstall, 'node_modules/csvhive/README.md'), 'utf8').matchAll(/\]\((?!\w+:)([^)#]+)/g),
    ([, path]) => path,
  )
  expect(links.length).toBeGreaterThan(15)
  expect(links.filter((path) => !statSync(join(minimalInstall, 'node_modules/csvhive', path), { throwIfNoEntry: false }))).toEqual([])
})

test('every TypeScript snippet compiles under strict, and a wrong option does not', async () => {
  await runInDirectory(fullInstall, 'npm', 'install', '--no-audit', 'zod')
  const pages = ['README.md', ...listFiles(join(project, 'docs')).map((name) => `docs/${name}`)]
  const snippets = pages.flatMap((page) =>
    Array.from(readFileSync(join(project, page), 'utf8').matchAll(/^```ts\n(.*?)^```/gms), ([, code]) => code),
  )
  const invalidSnippet = "import { buildDataset } from 'csvhive'\n// @ts-expect-error\nbuildDataset('a', 'b', { ifExists: 'no' })"
  const files = [...snippets, invalidSnippet].map((code, i) => {
    writeFileSync(join(fullInstall, `snippet-${i}.ts`), code)
    return `snippet-${i}.ts`
  })
  const flags = '--strict --noEmit --module nodenext --target es2023 --types node'.split(' ')
  const errors = await runInDirectory(
    fullInstall,
    process.execPath,
    join(project, 'node_modules/typescript/bin/tsc'),
    ...flags,
    ...files,
  ).catch(({ stdout }) => stdout)
  expect([snippets.length > 5, errors]).toEqual([true, ''])
})

test('without optional packages it builds from a stream, and reads', async () => {
  const [root, noise] = [
    join(createTestDirectory(), 'out'),
    generateCsv('id,text', 40_000, (i) => `${i},${(i * 7919) ** 2} and ${'so on '.repeat(i % 9)}`),
  ]
  await runInDirectory(minimalInstall, 'bash', '-ec', `cat ${input} | csvhive build - ${root}`)
  await expectCompleteDataset(root)
  writeFileSync(join(minimalInstall, 'noise.csv'), noise)
  await runInDirectory(
    minimalInstall,
    'bash',
    '-ec',
    'csvhive convert noise.csv noise.parquet --compression snappy; csvhive cat noise.parquet > back.csv',
  )
  expect(readFileSync(join(minimalInstall, 'back.csv'), 'utf8') === runCommand(['cat', join(minimalInstall, 'noise.parquet')]).stdout).toBe(
    true,
  )
  expect((await readBack(join(minimalInstall, 'noise.parquet'))).rows.map((row) => row.join()).join('\n') === noise.slice(8, -1)).toBe(true)
})

test.each([
  ['s3', '@aws-sdk/client-s3'],
  ['gs', '@google-cloud/storage'],
  ['az', '@azure/storage-blob'],
])('%s:// says what to install', async (scheme, name) => {
  expect(await captureStderr(runInDirectory(minimalInstall, 'csvhive', 'cat', `${scheme}://lake/a`))).toContain(`npm install ${name}`)
})

test.each(['cjs', 'esm'])('a bundle in %s works alone, and says what to keep external', async (format) => {
  const [isolatedDirectory, entry] = [createTestDirectory(), join(fullInstall, 'entry.mjs')]
  const bundle = join(isolatedDirectory, `function.${format === 'esm' ? 'mjs' : 'cjs'}`)
  const code = `import { buildDataset } from 'csvhive'
    buildDataset(process.argv[2], 'out', { ifExists: 'overwrite', compression: process.argv[3] }).catch((error) => console.log(error.message))`
  writeFileSync(entry, code)
  await runInDirectory(fullInstall, 'npm', 'install', '--no-audit', 'esbuild')
  const runEsbuild = (...flags) =>
    runInDirectory(fullInstall, 'esbuild', entry, '--bundle', '--platform=node', `--format=${format}`, '--log-level=warning', ...flags)
  expect(await runEsbuild(`--outfile=${bundle}`)).toBe('')
  const runBundle = (...args) => runInDirectory(isolatedDirectory, process.execPath, bundle, ...args)
  expect(await runBundle(getFixturePath('trees.bz2'))).toBe('')
  expect(await runBundle(input)).toBe('')
  await expectCompleteDataset(join(isolatedDirectory, 'out'))
  for (const args of [[input, 'zstd'], [getFixturePath('trees.zst')], [getFixturePath('trees.xz')]])
    expect(await runBundle(...args)).toContain('--external:csvhive')

  const externalBundle = join(fullInstall, `beside.${format === 'esm' ? 'mjs' : 'cjs'}`)
  await runEsbuild(`--outfile=${externalBundle}`, '--external:csvhive')
  await runInDirectory(isolatedDirectory, process.execPath, externalBundle, input, 'zstd')
  await expectCompleteDataset(join(isolatedDirectory, 'out'))
})

test.each([[[]], [['--allow-worker', '--allow-addons']]])(
  'under the permission model, with %o, it builds and appends',
  async (extraFlags) => {
    const dir = createTestDirectory()
    const model = process.allowedNodeEnvironmentFlags.has('--permission') ? '--permission' : '--experimental-permission'
    const flags = [model, `--allow-fs-read=${workDirectory}`, `--allow-fs-read=${dir}`, `--allow-fs-write=${dir}`, ...extraFlags]
    const build = (root, ...rest) =>
      runInDirectory(fullInstall, process.execPath, ...flags, 'node_modules/csvhive/dist/cli/main.js', 'build', input, root, ...rest)
    for (const mode of ['error', 'overwrite', 'append']) await build(join(dir, 'out'), '--if-exists', mode)
    await expectCompleteDataset(join(dir, 'out'))
    expect(await captureStderr(build(join(createTestDirectory(), 'out')))).toContain('permission model')
  },
)
