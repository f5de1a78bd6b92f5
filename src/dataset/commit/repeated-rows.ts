import { type Column, getIdentityIndex, takeRows } from '../../columns/column.ts'
import { isNested } from '../../columns/types.ts'
import { LOSSLESS_STYLE, toValues } from '../../interop/to-values.ts'
import { openReader, type ParquetFile } from '../../parquet/read/reader.ts'
import type { StagedFile } from '../write/staged-files.ts'
import { type DatasetRoot, type ExistingFile, openExistingFile } from './stored-file.ts'

/** The number of existing files, and of rows in the first and last row group of each, sampled to detect an input that is appended twice. */
const SAMPLE_COUNT = 4

/**
 * Returns true if the newly written `closedFiles` contain a row that equals a row sampled from `existingFiles` under `root`, in all
 * non-nested columns except `ignoredColumns`. Detects a repeated append if the dataset has no checksums of an earlier input's records.
 */
export async function hasRepeatedRows(
  root: DatasetRoot,
  existingFiles: ExistingFile[],
  closedFiles: StagedFile[],
  ignoredColumns: (string | undefined)[],
): Promise<boolean> {
  let names: string[] = []
  const samples: string[][] = []
  for (const fileIndex of getSampleIndexes(existingFiles.length)) {
    const file = await openExistingFile(root, existingFiles[fileIndex])
    try {
      names = file.fields.filter(({ name, type }) => !isNested(type) && !ignoredColumns.includes(name)).map(({ name }) => name)
      for (const groupIndex of new Set(file.rowGroups ? [0, file.rowGroups - 1] : [])) {
        const rows = getSampleIndexes(file.groupRows[groupIndex])
        const columns: string[][] = []
        for (const name of names) columns.push(formatValues(await readColumn(file, groupIndex, name), rows))
        samples.push(...Array.from(rows, (_, i) => columns.map((texts) => texts[i])))
      }
    } finally {
      file.close()
    }
  }
  for (const { file: staged } of names.length ? closedFiles : []) {
    const file = await openReader({
      name: 'a staged file',
      size: staged.size,
      read: (target, offset) => staged.read(target, offset),
      close() {},
    })
    for (const groupIndex of file.groupRows.keys()) if (await hasSampledRow(file, groupIndex, names, samples)) return true
  }
  return false
}

/**
 * Returns true if a row in row group `groupIndex` of `file` equals one of `samples`, each of which is a row's values, as strings, for the
 * columns `names`.
 */
async function hasSampledRow(file: ParquetFile, groupIndex: number, names: string[], samples: string[][]): Promise<boolean> {
  let rows = getIdentityIndex(file.groupRows[groupIndex])
  let candidates = Array.from(rows, () => samples)
  for (let i = 0; i < names.length && rows.length > 0; i++) {
    const texts = formatValues(await readColumn(file, groupIndex, names[i]), rows)
    const matching = candidates.map((rowCandidates, row) => rowCandidates.filter((sample) => sample[i] === texts[row]))
    rows = rows.filter((_, row) => matching[row].length > 0)
    candidates = matching.filter(({ length }) => length > 0)
  }
  return rows.length > 0
}

function readColumn(file: ParquetFile, groupIndex: number, name: string): Promise<Column> {
  return file.openRowGroup(groupIndex).read(file.fields.findIndex((field) => field.name === name))
}

function formatValues(column: Column, rows: Int32Array): string[] {
  return toValues(takeRows(column, rows), LOSSLESS_STYLE).map(String)
}

/** Returns up to `SAMPLE_COUNT` evenly spaced indexes below `length`, including the first and the last. */
function getSampleIndexes(length: number): Int32Array {
  const count = Math.min(SAMPLE_COUNT, length)
  return Int32Array.from({ length: count }, (_, i) => Math.round((i * (length - 1)) / (count - 1 || 1)))
}
