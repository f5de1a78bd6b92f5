import { formatType, isSameType } from '../../columns/type-names.ts'
import type { DataType, Field } from '../../columns/types.ts'
import { widenType } from '../../columns/widen.ts'
import { CsvhiveError, quoteForMessage } from '../../error.ts'
import type { SchemaChange } from '../schema-change.ts'
import type { Snapshot } from './snapshot.ts'
import { type DatasetRoot, type ExistingFile, readFileFooter } from './stored-file.ts'
import type { Transaction } from './transaction.ts'

/** The schema of an existing dataset, to which an append may add columns and whose types it may widen. */
export interface EvolvingSchema {
  fields: Field[]
  /** The names of the columns that are null in every existing row and have no declared type, so an append may give them any type. */
  untyped: string[]
}

/**
 * Returns the schema of `snapshot`, the existing dataset being appended to. Returns undefined if there is none, or if `options.evolve`,
 * which allows schema changes, is not set.
 */
export async function getEvolvingSchema({ workspace, snapshot, options }: Transaction): Promise<EvolvingSchema | undefined> {
  if (!snapshot || !options.evolve) return undefined
  const isKey = (name: string): boolean => snapshot.keys.some((key) => key.name === name && !key.part)
  const untypedNames = new Set(snapshot.untyped)
  const candidates = snapshot.fields
    .filter(({ name, type }) => type.kind === 'string' && !isKey(name) && untypedNames.has(name))
    .map(({ name }) => name)
  return { fields: snapshot.fields, untyped: [...(await findNullColumns(workspace, snapshot.files, candidates))] }
}

/** Returns the columns among `names` that are null in every row of `files`, according to the row group statistics. */
export async function findNullColumns(root: DatasetRoot, files: ExistingFile[], names: string[]): Promise<Set<string>> {
  const allNullNames = new Set(names)
  for (const existingFile of files) {
    if (allNullNames.size === 0) break
    const file = await readFileFooter(root, existingFile)
    for (const groupIndex of file.groupRows.keys()) {
      const { rows, statistics } = file.openRowGroup(groupIndex)
      for (const [i, { name }] of file.fields.entries())
        if (allNullNames.has(name) && statistics(i).nulls !== rows) allNullNames.delete(name)
    }
  }
  return allNullNames
}

/**
 * Returns the columns of `fields` that are new or have another type than in `existingFields`. Throws for a change that could alter an
 * existing value or affects the partition `keys`. The columns named in `untyped`, all null so far, may change to any type.
 */
export function listSchemaChanges({ fields: existingFields, keys }: Snapshot, fields: Field[], untyped: string[] = []): SchemaChange[] {
  const existingTypes = new Map(existingFields.map(({ name, type }) => [name, type]))
  return fields.flatMap(({ name, type }): SchemaChange[] => {
    const oldType = existingTypes.get(name)
    if (oldType && isSameType(oldType, type)) return []
    const createError = (cause: string): CsvhiveError => createSchemaChangeError(name, oldType, type, cause)
    const key = keys.find(({ name: column, folder: directory }) => column === name || directory.toLowerCase() === name.toLowerCase())
    if (key && !(key.name === name && key.part && !('zone' in type && oldType?.kind === 'date')))
      throw createError('the directories of the partitions are named after it')
    if (oldType && !untyped.includes(name) && !isSameType(widenType(oldType, type) ?? oldType, type))
      throw createError('that type does not hold every value of the old')
    return [{ column: name, from: oldType ? formatType(oldType) : null, to: formatType(type) }]
  })
}

/**
 * Returns the error for column `name`, whose type cannot change from `from` to `to` because of `cause`. `from` is undefined for a new
 * column.
 */
export function createSchemaChangeError(name: string, from: DataType | undefined, to: DataType, cause: string): CsvhiveError {
  const change = from
    ? `turn ${quoteForMessage(name)} from ${formatType(from)} to ${formatType(to)}`
    : `add the column ${quoteForMessage(name)}`
  return new CsvhiveError('SCHEMA', `\`evolve\` cannot ${change}: ${cause}. Rename the column in the input, or build the dataset anew.`)
}
