import { spawn, spawnSync } from 'node:child_process'
import { once } from 'node:events'
import { createReadStream, mkdirSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { text } from 'node:stream/consumers'
import { pipeline } from 'node:stream/promises'
import { checkValues, measureOutput, measureScanTime } from './output.js'

/** The forms of time(1) that report peak memory: GNU's, then BSD's. Without either, memory is not shown. */
const timer = [
  { words: ['/usr/bin/time', '-f', 'peak %M'], pattern: /peak (\d+)\s*$/, unit: 1024 },
  { words: ['/usr/bin/time', '-l'], pattern: /(\d+) +maximum resident set size/, unit: 1 },
].find(({ words: [program, ...flags] }) => spawnSync(program, [...flags, 'true']).status === 0)

/** Runs `command` until it exits, and returns its duration, peak memory and stdout. `stdin` is the path of a file to pipe into it. */
export async function executeCommand(command, { stdin, env } = {}) {
  const [program, ...args] = [...(timer?.words ?? []), ...command]
  const start = performance.now()
  const child = spawn(program, args, { stdio: [stdin ? 'pipe' : 'ignore', 'pipe', 'pipe'], env: { ...process.env, ...env } })
  // A command that fails closes the pipe, and its status says so.
  if (stdin) pipeline(createReadStream(stdin), child.stdin).catch(() => {})
  const [stdout, stderr, [status]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, 'close')])
  const seconds = (performance.now() - start) / 1000
  if (status !== 0) throw new Error(stderr.trim().slice(-600))
  return { seconds, peak: timer && Number(timer.pattern.exec(stderr)[1]) * timer.unit, stdout }
}

/**
 * Runs `jobs` interleaved for `rounds` rounds, so that changes in machine load affect them equally. Noise only adds time,
 * so each gets its best time and its highest peak memory, or `failed`.
 *
 * A job is `{ name, command(out), rows?, measureSize?, expectedInput?, scan?, timesItself?, stdin?, env? }`.
 * With `rows`, it must write that many rows under `out`. With `expectedInput`, the values must equal those of that input.
 */
export async function measureJobs(jobs, { rounds, scratch }) {
  const results = jobs.map(({ name }) => ({ name }))
  for (let round = 0; round < rounds; round++) {
    for (const [i, job] of jobs.entries()) {
      if (!results[i].failed) results[i] = mergeResults(results[i], await measureJob(job, join(scratch, 'job'), round === 0))
    }
  }
  return results
}

async function measureJob(job, directory, isFirst) {
  const out = join(directory, 'out')
  mkdirSync(directory, { recursive: true })
  try {
    const { seconds, peak, stdout } = await executeCommand(job.command(out), job)
    const output = job.rows === undefined ? {} : await (job.measureSize ?? measureOutput)(out)
    if (output.rows !== job.rows) throw new Error(`it wrote ${output.rows} rows, not ${job.rows}`)
    if (job.expectedInput && isFirst) await checkValues(out, job.expectedInput)
    return {
      seconds,
      peak,
      bytes: output.bytes,
      scan: job.scan && (await measureScanTime(out)),
      ...(job.timesItself && JSON.parse(stdout)),
    }
  } catch (error) {
    console.error(`${job.name} failed: ${error.message}`)
    // A peer's failure is reported as a result. A failure of csvhive fails the benchmark.
    if (!job.isPeer) process.exitCode = 1
    return { failed: true }
  } finally {
    rmSync(directory, { recursive: true, force: true })
  }
}

function mergeResults(previous, current) {
  if (current.failed) return { name: previous.name, failed: true }
  const mergeField = (key, choose) => (previous[key] === undefined ? current[key] : choose(previous[key], current[key]))
  return {
    ...previous,
    ...current,
    seconds: mergeField('seconds', Math.min),
    scan: mergeField('scan', Math.min),
    peak: mergeField('peak', Math.max),
  }
}
