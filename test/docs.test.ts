import { execFileSync } from 'node:child_process'
import { existsSync, readFileSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { expect, test } from 'vitest'
import { openOptions } from '../src/dataset/read/options.ts'
import { buildOptions } from '../src/options/build-options.ts'
import { writeDatasetOptions } from '../src/options/layout.ts'
import { version } from '../src/version.ts'
import { createUserDirectory, followGuide } from './guides.ts'
import { listFiles, project, runCommand } from './support.ts'

const readProjectFile = (path: string) => readFileSync(join(project, path), 'utf8').replaceAll('\r\n', '\n')
const getCaptures = (text: string, pattern: RegExp) => Array.from(text.matchAll(pattern), (match) => match[1])
const readCodeBlocks = (page: string, language: string) =>
  getCaptures(readProjectFile(page), new RegExp(`^\`\`\`${language}\n(.*?)^\`\`\``, 'gms'))
const readProse = (page: string) => readProjectFile(page).replace(/^```.*?^```/gms, '')

const docPages = listFiles(join(project, 'docs')).flatMap((name) => (name.endsWith('.md') ? [`docs/${name}`] : []))

function findUndocumented(names: string[], text: string) {
  expect(names).not.toEqual([])
  return names.filter((name) => !new RegExp(`\`${name}[\`( ]`).test(text))
}

test("the README's command builds the sample, also a second time", () => {
  const cwd = createUserDirectory()
  const [command] = getCaptures(readCodeBlocks('README.md', 'sh')[0], /^npm ci && npx csvhive (.*)$/gm)
  const removeDuration = (text: string) => text.replace(/in [\d.]+ s/, '')
  const [first, second] = [1, 2].map(() => removeDuration(runCommand(command.split(' '), { cwd }).stderr))
  expect(first).toBe(removeDuration(readCodeBlocks('README.md', 'text')[0]))
  expect(second.replace(/^Removed (\S+) rows of the \1 .*\n/m, '')).toBe(first)
  expect(listFiles(join(cwd, 'out', 'trips'))).toEqual(['01', '02', '03'].map((chunk) => `chunk=${chunk}/data.parquet`))
})

test("the README's example runs", () => {
  const cwd = createUserDirectory()
  writeFileSync(join(cwd, 'example.mjs'), readCodeBlocks('README.md', 'js')[0])
  const cashTripCount = readProjectFile('samples/trips.csv').match(/,[\d.]+,[\d.]*,cash,/g)?.length
  expect(execFileSync(process.execPath, ['example.mjs'], { cwd, encoding: 'utf8' })).toBe(
    `246 trips in 3 chunks, ${cashTripCount} paid in cash\n`,
  )
})

test('the example of an engine runs', () => followGuide('docs/clusters.md', createUserDirectory(), { skips: 1 }))

test('every function, option and error code is in the reference', () => {
  const api = readProjectFile('docs/api.md').split('## Coming from another tool')[0]
  const exported = getCaptures(readProjectFile('src/index.ts'), /^export \{(.*?)\}/gms).flatMap((list) =>
    list.split(',').map((name) => name.trim()),
  )
  const values = exported.filter((name) => name && !name.startsWith('type '))
  expect(findUndocumented(values, api)).toEqual([])
  expect(findUndocumented(Object.keys({ ...buildOptions.shape, ...writeDatasetOptions.shape }), api)).toEqual([])
  expect(findUndocumented(getCaptures(readProjectFile('src/error.ts'), /^ {2}\| '(\w+)'$/gm), api)).toEqual([])
  expect(findUndocumented(Object.keys(openOptions.shape), readProjectFile('docs/reading.md'))).toEqual([])
})

test('every kind of problem is explained', () => {
  expect(
    findUndocumented(getCaptures(readProjectFile('src/csv/problem.ts'), /^ {2}\| '(.+)'$/gm), readProjectFile('docs/messy-files.md')),
  ).toEqual([])
})

test.each(getCaptures(runCommand(['--help']).stdout, /^ {2}(?!help|task)(\w+) /gm))(
  'every flag of %s is an option in kebab case, or is named',
  (command) => {
    const flags = getCaptures(runCommand([command, '--help']).stdout, /^ {2}(?:-\w, )?(--[\w-]+)/gm)
    const readsParquet = command === 'cat' || command === 'inspect'
    const options = readsParquet ? [] : Object.keys(buildOptions.shape)
    const derivedFlags = ['--help', ...options.map((name) => `--${name.replace(/[A-Z]/g, '-$&').toLowerCase()}`)]
    const otherFlags = flags.filter((flag) => !derivedFlags.includes(flag))
    expect(findUndocumented(otherFlags, readProjectFile(readsParquet ? 'docs/reading.md' : 'docs/command.md'))).toEqual([])
    expect(readProjectFile('docs/command.md')).toMatch(new RegExp(`\`csvhive ${command}[ \`]`))
  },
)

test('relative links lead to files and headings', () => {
  const listAnchors = (page: string) =>
    getCaptures(readProse(page), /^#+ (.*)$/gm).map((heading) =>
      heading
        .toLowerCase()
        .replace(/[^\w -]/g, '')
        .replaceAll(' ', '-'),
    )
  const links = ['README.md', 'CHANGELOG.md', ...docPages].flatMap((page) =>
    getCaptures(readProse(page), /\]\((?!\w+:)([^)\s]+)\)/g).map((link) => ({ page, link })),
  )
  const broken = links.filter(({ page, link }) => {
    const [path, anchor] = link.split('#')
    const target = path ? join(dirname(page), path) : page
    if (!existsSync(join(project, target))) return true
    return anchor !== undefined && !listAnchors(target).includes(anchor)
  })
  expect(links).not.toEqual([])
  expect(broken).toEqual([])
})

test('the README lists every page', () => {
  expect(docPages.filter((page) => !readProjectFile('README.md').includes(`](${page})`))).toEqual([])
})

test("the version is the manifest's, and has a changelog entry", () => {
  expect(version).toBe(JSON.parse(readProjectFile('package.json')).version)
  expect(readProjectFile('CHANGELOG.md')).toContain(`## ${version}\n`)
})
