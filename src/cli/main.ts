#!/usr/bin/env node
import { setFlagsFromString } from 'node:v8'
import { Command, CommanderError } from 'commander'
import { claimHeap } from '../columns/garbage.ts'
import { CsvhiveError } from '../error.ts'
import { version } from '../version.ts'
import { addBuild } from './build.ts'
import { addCat } from './cat.ts'
import { addConvert } from './convert.ts'
import { addDdl } from './ddl.ts'
import { EXIT_FAILURE, EXIT_USAGE_ERROR, exitAfter } from './exit.ts'
import { replaceOptionsWithFlags } from './flags.ts'
import { addInspect } from './inspect.ts'
import { addSniff } from './sniff.ts'
import { addTask } from './task.ts'
import { escapeControlCharacters, wrapLine } from './terminal.ts'

// When workers occupy every core, they would run unoptimised code while the background compiler waited for a core.
setFlagsFromString('--no-concurrent-recompilation')
// Node 20 optimises code that is only warm, which costs more time and memory than it saves. Later versions lack this flag.
if (process.version.startsWith('v20.')) setFlagsFromString('--interrupt-budget=350000')
claimHeap()

const program = new Command('csvhive')
  .description('Turn delimited files of any size into typed, Hive-partitioned Parquet.')
  .version(version)
  .configureHelp({ subcommandTerm: (command) => `${command.name()} ${command.usage().replace(/ ?\[options\] ?/, '')}` })
  .configureOutput({ outputError: (text, write) => write(text.replace(/^error:/, 'csvhive:')) })
  .showHelpAfterError('Add --help for the usage.')
  .exitOverride()
for (const addCommand of [addBuild, addSniff, addConvert, addInspect, addCat, addDdl, addTask]) addCommand(program)

exitAfter(program.parseAsync().catch(reportError))

function reportError(error: unknown): void {
  if (error instanceof CommanderError) {
    process.exitCode = error.exitCode === 0 ? 0 : EXIT_USAGE_ERROR
    return
  }
  if (!(error instanceof CsvhiveError)) throw error
  const message = `csvhive: ${escapeControlCharacters(replaceOptionsWithFlags(error.message))}`
  // If standard error is not a terminal, the message stays on one line.
  process.stderr.write(`${wrapLine(message, process.stderr.columns || Number.POSITIVE_INFINITY).join('\n')}\n`)
  if (error.code === 'HOOK' && error.cause instanceof Error)
    for (const frame of error.cause.stack?.match(/^ +at .*/gm)?.slice(0, 3) ?? [])
      process.stderr.write(`${escapeControlCharacters(frame)}\n`)
  process.exitCode ||= error.code === 'OPTION' ? EXIT_USAGE_ERROR : EXIT_FAILURE
}
