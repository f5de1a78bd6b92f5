import { formatType, isSameType } from '../../columns/type-names.ts'
import type { DataType, Field } from '../../columns/types.ts'
import { makeNullable } from '../../columns/widen.ts'
import { parseKey } from '../../dataset/partition-keys.ts'
import { CsvhiveError, quoteForMessage } from '../../error.ts'
import type { OutputSchema } from '../../interop/output-schema.ts'
import { createExtraColumnError, createMissingColumnError, createTypeMismatchError } from '../plan/fit-existing.ts'

/**
 * Returns the schema with which to write a hook's output columns `fields`: `stored` (the existing dataset's schema) if defined, else
 * `fields` made nullable. Throws if a field is named like `chunkColumn`, the chunk number's column, or is missing from `stored`.
 */
export function fitOutput(fields: Field[], stored: Field[] | undefined, chunkColumn: string): Field[] {
  const conflictingField = fields.find(({ name }) => name.toLowerCase() === chunkColumn.toLowerCase())
  if (conflictingField)
    throw new CsvhiveError(
      'SCHEMA',
      `Readers would hide the column ${quoteForMessage(conflictingField.name)} behind the chunk's number. Rename it, or set \`chunkColumn\`.`,
    )
  if (!stored) return fields.map(makeNullable)
  const storedNames = new Set(stored.map(({ name }) => name))
  const extra = fields.find(({ name }) => !storedNames.has(name))
  if (extra) throw createExtraColumnError(extra.name)
  return stored
}

/** Throws if a user-specified column type in `declared` differs from that column's type in `stored`, the existing dataset's schema. */
export function checkDeclared(declared: Map<string, DataType>, stored: Field[] = []): void {
  for (const { name, type } of stored) {
    const declaredType = declared.get(name)
    if (declaredType && !isSameType(declaredType, type)) throw createTypeMismatchError(name, type, declaredType)
  }
}

/**
 * Throws if a column in `ambiguous`, whose text has two readings (01/02/2024, or 1,234), has a non-string type in `stored`, the existing
 * dataset's schema. The user's hook would receive text or null where it received numbers or dates for the stored rows.
 */
export function checkAmbiguities(ambiguous: string[], stored: Field[] = []): void {
  const typedNames = new Set(stored.filter(({ type }) => type.kind !== 'string').map(({ name }) => name.toLowerCase()))
  const name = ambiguous.find((name) => typedNames.has(name.toLowerCase()))
  if (name === undefined) return
  throw new CsvhiveError(
    'SCHEMA',
    `Cannot append: fields of ${quoteForMessage(name)} can be read in two ways. Say how they are spelled with \`decimal\` or \`dateFormat\`.`,
  )
}

/**
 * Throws if a timestamp column has a time zone in only one of `inputs` (the input columns) and `stored` (the existing dataset's), unless
 * `declared` gives its type. A Date has no zone, so a hook could silently turn a UTC instant into a local time, or the reverse.
 */
export function checkZones(inputs: Field[], declared: Map<string, DataType>, stored: Field[] = []): void {
  for (const { name, type } of stored) {
    const inputType = inputs.find((input) => input.name === name)?.type
    if (type.kind !== 'timestamp' || inputType?.kind !== 'timestamp' || !type.zone === !inputType.zone || declared.has(name)) continue
    const mismatch = `${quoteForMessage(name)} is ${formatType(type)} in the dataset, and ${formatType(inputType)} in the input`
    throw new CsvhiveError('SCHEMA', `Cannot append: ${mismatch}. If the hook converts it, name it in \`outputTypes\`.`)
  }
}

/**
 * Throws if the type of a column in the partition `keys` changes between the schemas `before` and `after`, so that one value would get two
 * directory names (a date that becomes a timestamp). `chunk` is the number of the current dataset chunk, for the message.
 */
export function checkPartitionKeyFormat(keys: string[], before: Field[], after: Field[], chunk: number): void {
  for (const keyExpression of keys) {
    const findType = (fields: Field[], key: string): DataType | undefined =>
      fields.find(({ name }) => name.toLowerCase() === key.toLowerCase())?.type
    const { name: key } = parseKey(keyExpression, (name) => findType(after, name) !== undefined)
    const [oldType, newType] = [findType(before, key), findType(after, key)]
    // A key column with only nulls so far has the type string.
    if (
      !oldType ||
      !newType ||
      oldType.kind === 'string' ||
      isSameType(oldType, newType) ||
      (oldType.kind !== 'date' && newType.kind !== 'decimal')
    )
      continue
    const change = `turns from ${formatType(oldType)} to ${formatType(newType)} in chunk ${chunk}`
    throw new CsvhiveError('SCHEMA', `The partition key ${quoteForMessage(key)} ${change}. Give its type in \`outputTypes\`.`)
  }
}

/**
 * Returns `stored`, the existing dataset's columns. Throws if there are rows to append (`hasRows`) and their `fields` lack a column of
 * `stored`. `option` is the name of the option that declares types, for the error message.
 */
export function checkComplete({ hasRows, fields }: OutputSchema, stored: Field[], option: string): Field[] {
  const missing = hasRows && stored.find(({ name }) => !fields.some((field) => field.name === name))
  if (!missing) return stored
  throw createMissingColumnError(missing.name, `Set \`evolve\`, or name it in \`${option}\`, to leave it null`)
}
