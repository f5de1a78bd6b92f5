// Builds dist, and prints nothing unless something is wrong.
import { spawnSync } from 'node:child_process'
import { chmodSync, cpSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { dirname, join, relative, resolve } from 'node:path'
import { build } from 'rolldown'

/**
 * Loading a hundred small modules on each thread took longer than converting a small file, so our code is joined into a few files.
 * So are the libraries of which we use a small part: whole, they are over 20 MB. Other libraries stay outside.
 */
const INCLUDED = [
  'zod',
  'hyparquet',
  'hyparquet-compressors',
  'hyparquet-writer',
  'hysnappy',
  'p-limit',
  'yocto-queue',
  'unbzip2-stream',
  '@zip.js/zip.js',
]
const alias = { 'zip.js-codec': resolve('node_modules/@zip.js/zip.js/lib/core/streams/zlib-js/zlib-streams.min.js') }
const isIncluded = (id) => [...INCLUDED, ...Object.keys(alias)].some((name) => `${id}/`.startsWith(`${name}/`))
const common = {
  platform: 'node',
  external: (id) => !/^(?:\.|\/|[a-z]:[\\/]|src\/)/i.test(id) && !isIncluded(id),
  resolve: { alias },
  treeshake: { moduleSideEffects: (id, isExternal) => !isExternal && !id.includes('hyparquet-compressors') },
  optimization: { inlineConst: { mode: 'all', pass: 2 } },
}

/** The engine compiles the hot loops well only if all that they use is in one module, so the caller's thread shares the threads' bundle. */
const workerApart = apart('/thread.ts', './worker.js')
/** Code that the bundle shared with a chunk that it loads later would be moved out of it. */
const hooksApart = apart('/on-thread.ts', './hooks.js')

function apart(source, bundle) {
  return { name: 'apart', resolveId: (id) => (id.endsWith(source) ? { id: bundle, external: true } : null) }
}

rmSync('dist', { recursive: true, force: true })
await build([
  {
    input: {
      index: 'src/index.ts',
      required: 'src/required.ts',
      'cli/main': 'src/cli/main.ts',
      hooks: 'src/pipeline/hooks/on-thread.ts',
    },
    // Otherwise code that the library shares can be put in the command's file, which runs when it is imported.
    preserveEntrySignatures: 'strict',
    plugins: [workerApart],
    ...common,
    output: { dir: 'dist' },
  },
  {
    input: { reader: 'src/dataset/read/reader-thread.ts' },
    ...common,
    output: { dir: 'dist', chunkFileNames: 'reader-[name]-[hash].js' },
  },
  {
    input: { worker: 'src/pipeline/split/thread.ts' },
    plugins: [hooksApart],
    ...common,
    output: { dir: 'dist', chunkFileNames: 'worker-[name]-[hash].js' },
  },
])
chmodSync('dist/cli/main.js', 0o755)
cpSync('src/cluster/driver.py', 'dist/driver.py')

function readLicence(name) {
  const directory = join('node_modules', name)
  const file = readdirSync(directory).find((entry) => /^licen[cs]e/i.test(entry))
  return `${name}\n\n${readFileSync(join(directory, file), 'utf8').trim()}\n`
}
writeFileSync('dist/LICENSES.txt', ['These files include parts of the libraries below.\n', ...INCLUDED.map(readLicence)].join('\n---\n\n'))

function tsc(...args) {
  const { status, stdout, stderr } = spawnSync(process.execPath, ['node_modules/typescript/bin/tsc', ...args], { encoding: 'utf8' })
  if (status === 0) return stdout
  console.error(stdout + stderr)
  process.exit(1)
}

// The compiler declares every module, but users need only those that index.d.ts reaches.
const declared = join('dist', 'declared')
tsc('--emitDeclarationOnly', '--outDir', declared)
const reached = tsc('--ignoreConfig', '--listFilesOnly', '--module', 'nodenext', '--types', 'node', join(declared, 'index.d.ts'))
for (const file of reached.trim().split(/\r?\n/)) {
  const path = relative(declared, file)
  const inZod = relative('node_modules/zod', file)
  if (!inZod.startsWith('..')) cpSync(file, join('dist', 'types', 'zod', inZod))
  if (path.startsWith('..')) continue
  const copy = join('dist', 'types', path)
  const zod = `./${relative(dirname(copy), 'dist/types/zod').replaceAll('\\', '/')}`
  cpSync(file, copy)
  writeFileSync(copy, readFileSync(file, 'utf8').replace(/(?<=['"])zod(\/[\w/]+)?(?=['"])/g, `${zod}$1/index.cjs`))
}
rmSync(declared, { recursive: true })
