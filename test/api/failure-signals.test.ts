import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { Worker } from 'node:worker_threads'
import { buildDataset } from 'csvhive'
import { expect, onTestFinished, test, vi } from 'vitest'
import { createFaultEnvironment, expectRejection, generateLargeCsv, generateNumberedCsv, listEntries } from '../fixtures.ts'
import { readBack, runCommand, setUp } from '../support.ts'

test('an option that cannot be cloned hangs neither its build nor the next', async () => {
  const { input, root } = setUp(generateLargeCsv())
  for (const dateFormat of [new Proxy({ day: '%Y-%m-%d' }, {}), undefined])
    expect((await buildDataset(input, root, { threads: 2, ifExists: 'overwrite', dateFormat })).rows).toBe(100_000)
})

test('a failure after the commit point is a warning', async () => {
  const { input, root } = setUp('id,name\n1,a\n2\n')
  const { status, stderr } = runCommand(['build', input, root], {
    env: createFaultEnvironment({ call: 'renameSync', path: 'pending$', code: 'EIO' }),
  })
  expect([status, stderr]).toEqual([0, expect.stringMatching(/report .*could not be moved into place \(EIO/)])
  expect((await readBack(root)).rows).toHaveLength(2)
})

test('a TypeError does not get the code IO', async () => {
  const { input, root } = setUp(generateLargeCsv())
  const spy = vi.spyOn(Worker.prototype, 'postMessage').mockImplementationOnce(() => {
    throw new TypeError('a defect')
  })
  onTestFinished(() => spy.mockRestore())
  await expectRejection(buildDataset(input, root, { threads: 2, process() {} }), 'INTERNAL', /TypeError: a defect/)
  await expectRejection(buildDataset(input, `${root}\0`), 'OPTION', /null bytes/)
})

test.each([generateNumberedCsv(3), generateLargeCsv()])(
  'a late rejection from `onProgress` fails the build before its commit (%#)',
  async (text) => {
    const { dir, input, root } = setUp(text)
    const onProgress = () => sleep(1500).then(() => Promise.reject(new Error('no connection')))
    await expect(buildDataset(input, root, { onProgress })).rejects.toThrow('no connection')
    expect(listEntries(dir)).toEqual(['input.csv'])
  },
)

test.each([
  ['hook.mjs', 'export default', false],
  ['hook.cjs', 'module.exports =', false],
  ['hook.mjs', 'export default', true],
])('an edited %s (%s, parallel: %s) is loaded again', async (name, exportPrefix, parallel) => {
  const { dir, input, root } = setUp(generateNumberedCsv(1))
  for (const version of ['first', 'second']) {
    writeFileSync(join(dir, name), `${exportPrefix} () => [{ version: '${version}' }]`)
    await buildDataset(input, root, { process: join(dir, name), parallel, ifExists: 'overwrite' })
    expect((await readBack(root)).rows).toEqual([[version]])
  }
})
