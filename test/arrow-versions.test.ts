import { execFileSync } from 'node:child_process'
import { cpSync, mkdirSync, readdirSync, symlinkSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { createTestDirectory, project, readBack } from './support.ts'

/** Creates a directory in which csvhive is installed, and `apache-arrow` links to the package named `arrowPackage`. */
function createProgramDirectory(arrowPackage: string) {
  const cwd = createTestDirectory()
  const [projectModules, programModules] = [project, cwd].map((root) => join(root, 'node_modules'))
  mkdirSync(programModules)
  for (const name of readdirSync(projectModules))
    symlinkSync(join(projectModules, name === 'apache-arrow' ? arrowPackage : name), join(programModules, name), 'junction')
  for (const name of ['dist', 'package.json']) cpSync(join(project, name), join(programModules, 'csvhive', name), { recursive: true })
  writeFileSync(join(cwd, 'in.csv'), 'n,s,at,day\n1,a,2024-01-31 10:00,2024-01-31\n2,,,\n')
  return cwd
}

const HOOK = '(table) => table.assign(arrow.tableFromArrays({ x: Float64Array.of(0.5, 1.5) }))'
const ROWS = [
  ['1', 'a', '2024-01-31 10:00:00', '2024-01-31', '0.5'],
  ['2', null, null, null, '1.5'],
]

describe.each([
  ['apache-arrow', 'mjs'],
  ['apache-arrow', 'cjs'],
  ['apache-arrow-17', 'mjs'],
  ['apache-arrow-17', 'cjs'],
])('with %s in a .%s file', (arrow, extension) => {
  const formatImport = (name: string, specifier: string) =>
    extension === 'mjs' ? `import * as ${name} from '${specifier}'` : `const ${name} = require('${specifier}')`

  test("tables are instances of the program's copy of Arrow", async () => {
    const cwd = createProgramDirectory(arrow)
    const program = `${formatImport('arrow', 'apache-arrow')}\n${formatImport('csvhive', 'csvhive')}
      csvhive.buildDataset('in.csv', 'out', { processTable: ${HOOK} }).then(async () => {
        const table = arrow.tableFromIPC(arrow.tableToIPC(await csvhive.readParquet('out')))
        const { value } = await (await csvhive.openParquet('out')).batches().next()
        await csvhive.writeParquet(table.select(['n', 's', 'at', 'day', 'x']), { to: 'again.parquet' })
        console.log(table.numRows, value.constructor === arrow.RecordBatch)
      })`
    writeFileSync(join(cwd, `main.${extension}`), program)
    expect(execFileSync(process.execPath, [`main.${extension}`], { cwd, encoding: 'utf8' })).toBe('2 true\n')
    expect((await readBack(join(cwd, 'again.parquet'))).rows).toEqual(ROWS)
  })

  test("a command that is installed elsewhere passes tables of the program's Arrow to a hook module", async () => {
    const cwd = createProgramDirectory(arrow)
    const exportPrefix = extension === 'mjs' ? 'export const processTable' : 'exports.processTable'
    writeFileSync(join(cwd, `hook.${extension}`), `${formatImport('arrow', 'apache-arrow')}\n${exportPrefix} = ${HOOK}`)
    execFileSync(process.execPath, [join(project, 'dist/cli/main.js'), 'build', 'in.csv', 'out', '-q', '--process', `hook.${extension}`], {
      cwd,
    })
    expect((await readBack(join(cwd, 'out'))).rows).toEqual(ROWS)
  })
})
