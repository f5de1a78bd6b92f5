import { existsSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test, vi } from 'vitest'
import { createFaultEnvironment, generateNumberedCsv, startCommand } from '../fixtures.ts'
import { runCommand, setUp } from '../support.ts'

function setUpWithHook(code: string) {
  const { dir, input, root } = setUp(generateNumberedCsv(2))
  writeFileSync(join(dir, 'hook.mjs'), code)
  return { root, args: ['build', input, root, '--process', join(dir, 'hook.mjs')] }
}

test.each(['export default () => process.exit(0)', 'await new Promise(() => {})'])('unfinished work never gives status 0: %s', (code) => {
  const { root, args } = setUpWithHook(code)
  expect(runCommand(args)).toMatchObject({ status: 1, stderr: expect.stringContaining('csvhive: ') })
  expect(existsSync(root)).toBe(false)
})

test.each(['build', 'convert'])('signals during and after the commit leave the status of %s at 0', (command) => {
  const { input, root } = setUp(generateNumberedCsv(2))
  const env = createFaultEnvironment({ call: 'renameSync', path: '/new$', signal: 'SIGINT' }, { call: 'rmdirSync', signal: 'SIGINT' })
  expect(runCommand([command, input, root], { env })).toMatchObject({ status: 0, stderr: expect.stringContaining('Wrote 2 rows') })
})

test("a signal after the commit ends a hook's timers with status 0", async () => {
  const { root, args } = setUpWithHook('setInterval(() => {}, 1000); export default () => {}')
  const { child, ended } = startCommand(args)
  await vi.waitUntil(() => existsSync(root), 20_000)
  child.kill('SIGINT')
  expect((await ended).status).toBe(0)
})
