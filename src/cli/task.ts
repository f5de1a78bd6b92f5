import { text } from 'node:stream/consumers'
import type { Command } from 'commander'
import { EXIT_FAILURE, exitWhenFinished } from './exit.ts'

const PARENT_POLL_MS = 500

/** Adds the `task` command to `program`. */
export function addTask(program: Command): void {
  program
    .command('task')
    .description('do one task of a build on a cluster: a line of JSON in, a line out')
    .action(async () => {
      const { stdout, stderr, ppid } = process
      const writeResponse = stdout.write.bind(stdout)
      // Output from a hook is redirected to standard error, so that it is not mistaken for the task's response.
      stdout.write = stderr.write.bind(stderr)
      // An executor that is killed cannot stop its tasks, so the task exits when its parent process changes.
      setInterval(() => process.ppid === ppid || process.exit(EXIT_FAILURE), PARENT_POLL_MS).unref()
      const { executeTask } = await import('../cluster/task/run.ts')
      const { line, status } = await executeTask(await text(process.stdin))
      process.exitCode = status
      await new Promise((resolve) => writeResponse(`${line}\n`, resolve))
      exitWhenFinished()
    })
}
