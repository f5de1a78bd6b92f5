import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { mkdtempSync, rmSync } from 'node:fs'
import { createServer } from 'node:net'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'

export async function findFreePorts(count) {
  const servers = Array.from({ length: count }, () => createServer().listen(0, '127.0.0.1'))
  await Promise.all(servers.map((server) => once(server, 'listening')))
  const ports = servers.map((server) => server.address().port)
  await Promise.all(servers.map((server) => once(server.close(), 'close')))
  return ports
}

/** Spawns `getCommand(directory)` in a temporary directory, polls `isReady`, and returns a function that stops the server. */
export async function startServer(getCommand, isReady, env = {}) {
  const directory = mkdtempSync(join(tmpdir(), 'csvhive-server-'))
  const [program, ...args] = getCommand(directory)
  const child = spawn(program, args, {
    cwd: directory,
    env: { ...process.env, ...env },
    detached: true,
    stdio: ['ignore', 'ignore', 'pipe'],
  })
  let log = ''
  child.stderr.on('data', (text) => {
    log = (log + text).slice(-2000)
  })
  const stop = () => {
    try {
      // The negative pid kills the whole process group.
      process.kill(-child.pid, 'SIGKILL')
    } catch {}
    rmSync(directory, { recursive: true, force: true, maxRetries: 5 })
  }
  process.once('exit', stop)
  for (let waitedMs = 0; !(await isReady().catch(() => false)); waitedMs += 100) {
    if (child.exitCode !== null || waitedMs > 90_000) throw new Error(`${program} did not start:\n${log}`)
    await sleep(100)
  }
  return stop
}
