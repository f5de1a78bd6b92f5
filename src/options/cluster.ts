import * as z from 'zod/mini'
import { createRecordSchema, defineCallbackOption, defineOption, defineSizeOption, defineStringOption } from './option.ts'

/**
 * A function that distributes work over a cluster. It runs the command `csvhive task` with each string of `tasks` as input, and yields the
 * line that each prints, in any order. `signal` aborts when no more responses are needed.
 */
export type Engine = (tasks: string[], signal: AbortSignal) => AsyncIterable<string>

export const clusterShape = {
  spark: defineStringOption('master', 'run on this Spark cluster, such as spark://host:7077'),
  sparkConf: defineOption(createRecordSchema(), {
    expects: 'an object of texts',
    help: "one of Spark's own settings",
    form: 'pairs',
    value: 'name=value',
  }),
  sparkCommand: defineOption(z.union([z.string().check(z.minLength(1)), z.array(z.string()).check(z.minLength(1))]), {
    expects: 'a path, or a list of a program and its arguments',
    help: 'what runs csvhive on the executors (default: the same paths as here)',
    form: 'list',
    value: 'words',
  }),
  taskSize: defineSizeOption('text that one task scans (default 128MB)'),
  engine: defineCallbackOption<Engine>(),
}
