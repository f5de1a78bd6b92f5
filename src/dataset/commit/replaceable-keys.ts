import { CsvhiveError } from '../../error.ts'
import { type DatePart, formatKey, type parseKey } from '../partition-keys.ts'

type Key = ReturnType<typeof parseKey>

/**
 * For each repeating date part, the larger parts that must also be partition keys for a partition to be one contiguous period. For example,
 * month needs year.
 */
const ENCLOSING_PARTS: Partial<Record<DatePart, DatePart[]>> = { month: ['year'], day: ['year', 'month'], hour: ['year', 'month', 'day'] }

/** Throws unless `ifExists: 'replace-partitions'` can be used on the dataset at `path`, which is partitioned by `keys`. */
export function checkReplaceableKeys(path: string, keys: Key[]): void {
  if (keys.length === 0)
    throw new CsvhiveError(
      'OPTION',
      `\`ifExists\` replace-partitions needs a dataset with \`partitionBy\`. To replace all of ${path}, use overwrite.`,
    )
  for (const key of keys) {
    const column = key.name.toLowerCase()
    // A plain column with the name of a date part, such as year, counts as that part.
    const hasPart = (part: DatePart): boolean =>
      keys.some((other) => (other.part ? other.part === part && other.name.toLowerCase() === column : other.name.toLowerCase() === part))
    const missingParts = key.part && !hasPart('date') ? (ENCLOSING_PARTS[key.part] ?? []).filter((part) => !hasPart(part)) : []
    if (missingParts.length === 0) continue
    const requiredKeys = missingParts.map((part) => `${part}(${key.name})`).join(', ')
    throw new CsvhiveError(
      'OPTION',
      `Cannot replace partitions of ${path}: a partition of ${formatKey(key)} holds that ${key.part} of every ${missingParts.at(-1)}, and would lose them all. Build the dataset with ${requiredKeys} in \`partitionBy\` too.`,
    )
  }
}
