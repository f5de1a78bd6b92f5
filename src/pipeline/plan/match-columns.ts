import type { Head } from '../../csv/detect/head.ts'
import { makeNamesUnique } from '../../csv/detect/names.ts'
import type { HeadedSource } from './heads.ts'
import type { InputColumn } from './plan-columns.ts'

/**
 * Returns `sources`, in which each source without a header takes the column names of the last preceding source with one, if the column
 * counts are equal. This handles a file that was divided into parts.
 */
export function inheritHeaderNames(sources: HeadedSource[]): HeadedSource[] {
  let lastWithHeader: Head | undefined
  return sources.map((source) => {
    const { head } = source
    if (head.dialect.header) lastWithHeader = head
    if (head.dialect.header || lastWithHeader?.names.length !== head.names.length) return source
    return {
      ...source,
      head: {
        ...head,
        names: lastWithHeader.names,
        optionalColumnCount: lastWithHeader.optionalColumnCount,
        header: head.dialect.delimiter === lastWithHeader.dialect.delimiter ? lastWithHeader.header : '',
      },
    }
  })
}

interface MatchedColumns {
  inputs: InputColumn[]
  /**
   * The distinct file formats (dialect and header) among the input files. `indexes` maps the index of a column among all files' columns to
   * its field position in that format.
   */
  shapes: { head: Head; indexes: Map<number, number> }[]
  /** For each input file, the index of its format (dialect and header) in `shapes`, the list of distinct formats. */
  layoutIndexes: number[]
}

/** Merges the columns of all input files by name, ignoring case. `heads` holds the detected dialect and header of each file. */
export function matchColumns(heads: Head[]): MatchedColumns {
  const matched: MatchedColumns = { inputs: [], shapes: [], layoutIndexes: [] }
  const columnIndexes = new Map<string, number>()
  const shapeIndexes = new Map<string, number>()
  for (const head of heads) {
    const key = JSON.stringify([{ ...head.dialect, skip: 0 }, head.names, head.optionalColumnCount, head.headerLines])
    if (!shapeIndexes.has(key)) {
      const indexes = makeNamesUnique(head.names, []).map((name, index) => {
        const inputIndex = columnIndexes.get(name.toLowerCase()) ?? matched.inputs.push({ name, optional: true, padded: false }) - 1
        columnIndexes.set(name.toLowerCase(), inputIndex)
        matched.inputs[inputIndex].optional &&= index >= head.names.length - head.optionalColumnCount || (index === 0 && head.isBordered)
        matched.inputs[inputIndex].padded ||= head.isPadded
        return [inputIndex, index] as const
      })
      shapeIndexes.set(key, matched.shapes.push({ head, indexes: new Map(indexes) }) - 1)
    }
    matched.layoutIndexes.push(shapeIndexes.get(key) as number)
  }
  return matched
}
