import * as z from 'zod/mini'
import type { Row } from '../interop/to-rows.ts'
import { clusterShape } from './cluster.ts'
import type { RowHook, TableHook } from './hook-types.ts'
import { layoutShape } from './layout.ts'
import { defineBooleanOption, defineCountOption, defineEnumOption, defineOption, type Option, type OptionMetadata } from './option.ts'
import { problemsFile, readingShape } from './reading.ts'
import type { Sniffed } from './sniffed.ts'
import { defineTypesOption, writingShape } from './writing.ts'
import { isZodSchema } from './zod-schema.ts'

export const datasetShape = {
  chunkSize: defineCountOption(1, 'rows', 'input rows a chunk (default 1000000)'),
  ...layoutShape,
  ifLoaded: defineEnumOption(['skip', 'append', 'error'], 'if an append meets an input that the dataset has'),
  resume: defineBooleanOption('carry on from a run that was killed'),
  problemsFile,
}

function defineHookOption<T>(flag: Omit<OptionMetadata, 'expects'>): Option<z.ZodMiniCustom<T | string | URL, T | string | URL>> {
  const schema = z.custom<T | string | URL>((value) => typeof value === 'function' || typeof value === 'string' || value instanceof URL)
  return defineOption(schema, { expects: 'a function, or the path or URL of a module', ...flag })
}

export const hooksShape = {
  process: defineHookOption<RowHook>({ help: 'a module whose default export is a hook', form: 'text', value: 'file' }),
  processTable: defineHookOption<TableHook>({}),
  batchSize: defineCountOption(1, 'rows', 'most rows in one call of the hook'),
  parallel: defineBooleanOption('run the hook on every thread'),
  outputTypes: defineTypesOption('output-type', 'the type of a column that the hook returns'),
}

export const buildOptions = z.strictObject({ ...datasetShape, ...readingShape, ...writingShape, ...hooksShape, ...clusterShape })

export const fileShape = { ifExists: defineEnumOption(['error', 'overwrite'], 'if the file exists'), problemsFile }

export const convertOptions = z.strictObject({ ...fileShape, ...readingShape, ...writingShape })

/** Any zod 4 schema. It is typed by the Standard Schema interface, so that the caller's own copy of zod is accepted. */
export interface RowSchema<Output = Row> {
  readonly '~standard': { readonly types?: { readonly output: Output } | undefined }
}

export interface BuildOptions<R = Row> extends Omit<z.input<typeof buildOptions>, 'process' | 'schema'> {
  /** A zod object schema that sets the column types and validates each row, or the columns and CSV dialect that `sniff()` detected. */
  schema?: RowSchema<R> | Sniffed
  /** A function that transforms each batch of rows, in order, before it is written; or the path or URL of a module that exports one. */
  process?: RowHook<R> | string | URL
}

export type SniffOptions = Pick<z.input<typeof buildOptions>, keyof typeof readingShape | 'problemsFile'>
export type UnresolvedBuildSettings = z.output<typeof buildOptions>

export interface BuildSettings extends Omit<UnresolvedBuildSettings, 'process' | 'processTable'> {
  process?: RowHook | undefined
  processTable?: TableHook | undefined
  /**
   * The module that exports the user's transform function, and the `option` that named it. Its source `text` is compared when an
   * interrupted conversion resumes, to detect a changed function.
   */
  module?: { path: string; option: 'process' | 'processTable'; text: string } | undefined
}

export type ConvertSettings = z.output<typeof convertOptions>

/**
 * Returns true if the rows need a step between parsing and writing: a user-defined transform (`process` or `processTable`), declared
 * `outputTypes`, or validation by a zod `schema`.
 */
export function hasHook({ process, processTable, outputTypes, schema }: BuildSettings): boolean {
  return Boolean(process || processTable || outputTypes || (schema && isZodSchema(schema)))
}
