import { type Field, isNested } from '../../columns/types.ts'

/** Returns the footer entry with the Arrow schema of `fileFields`, or no entry if Parquet's types describe them completely. */
export async function createArrowEntries(fileFields: Field[]): Promise<[string, string][]> {
  if (!fileFields.some(needsArrowSchema)) return []
  const { encodeArrowSchemaEntry } = await import('../../interop/arrow-schema.ts')
  return [await encodeArrowSchemaEntry(fileFields)]
}

function needsArrowSchema({ type, dictionary }: Field): boolean {
  if (isNested(type)) return type.fields.some(needsArrowSchema)
  return dictionary === true || (type.kind === 'timestamp' && (type.zone ?? 'UTC') !== 'UTC')
}
