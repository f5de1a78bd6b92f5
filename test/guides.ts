import { execFile } from 'node:child_process'
import { cpSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs'
import { delimiter, dirname, join } from 'node:path'
import { promisify } from 'node:util'
import { expect } from 'vitest'
import { createTestDirectory, project, runQuery } from './support.ts'

/** Creates a directory with a copy of the samples, and a node_modules that links to this checkout and its dependencies. */
export function createUserDirectory() {
  const cwd = createTestDirectory()
  const [projectModules, userModules] = [project, cwd].map((root) => join(root, 'node_modules'))
  cpSync(join(project, 'samples'), join(cwd, 'samples'), { recursive: true })
  mkdirSync(join(userModules, '.bin'), { recursive: true })
  for (const name of readdirSync(projectModules))
    if (name[0] !== '.') symlinkSync(join(projectModules, name), join(userModules, name), 'junction')
  symlinkSync(project, join(userModules, 'csvhive'), 'junction')
  symlinkSync(join(project, 'dist', 'cli', 'main.js'), join(userModules, '.bin', 'csvhive'))
  return cwd
}

/** Runs `program` in `cwd` with node_modules/.bin on the PATH, and returns its stdout followed by its stderr. */
export async function runInDirectory(cwd: string, program: string, ...args: string[]) {
  const PATH = [join(cwd, 'node_modules', '.bin'), dirname(process.execPath), process.env.PATH].join(delimiter)
  const { stdout, stderr } = await promisify(execFile)(program, args, { cwd, env: { ...process.env, PATH } })
  return stdout + stderr
}

/**
 * Runs the code blocks of the Markdown file `page` in order, except the first `skips`. A block whose first line is a comment with a file
 * name is saved, not run. Each line of a `text` block must appear in the output of the previous block. `npm install` lines run only if
 * `installs` is true.
 */
export async function followGuide(page: string, cwd: string, { installs = false, python = '', skips = 0 } = {}) {
  let [output, checkCount] = ['', 0]
  const writeScript = (name: string, code: string) => {
    writeFileSync(join(cwd, name), code)
    return name
  }
  for (const [, language, code] of [...readFileSync(join(project, page), 'utf8').matchAll(/^```(\w+)\n(.*?)^```/gms)].slice(skips)) {
    const [, name] = /^\/\/ (\S+\.mjs)\n/.exec(code) ?? []
    if (name) writeScript(name, code)
    else if (language === 'sh') output = await runInDirectory(cwd, 'bash', '-ec', installs ? code : code.replace(/^npm install .*/gm, ''))
    // The guides' TypeScript has no annotations.
    else if (language === 'js' || language === 'ts') output = await runInDirectory(cwd, process.execPath, writeScript('step.mjs', code))
    else if (language === 'python') output = await runInDirectory(cwd, python, writeScript('step.py', code))
    else if (language === 'sql') output = String(await runQuery(code.replace("'out/", `'${cwd}/out/`)))
    else if (language === 'text') for (const line of code.trimEnd().split('\n')) expect(output, `check ${++checkCount}`).toContain(line)
  }
  expect(checkCount).toBeGreaterThan(0)
}
