import { makeColumn, offsetsToSpans } from '../../columns/column.ts'
import { PADDING } from '../../columns/memory.ts'
import type { NestedType } from '../../columns/types.ts'
import { decodeFieldAt, type FieldSpans } from '../records/fields.ts'
import { trimEnd, trimStart } from '../records/words.ts'
import { MIXED_CURRENCIES, NO_CURRENCY } from './amount.ts'
import { type Conversion, type ConvertedFields, convertFields } from './convert.ts'
import { classifyField, isNullField, type Scanner } from './scanner.ts'
import * as T from './type-flags.ts'

/**
 * Parses `fields` with `scanner` into a column of the user-declared type `conversion.type`, which may be a list. A list field is a JSON
 * array, and is reported in `misfits` (fields that do not fit the type) if any of its items does not fit.
 */
export function convertDeclared(fields: FieldSpans, conversion: Conversion, scanner: Scanner): ConvertedFields {
  if (conversion.type.kind !== 'list') return convertFields(fields, conversion, scanner, false)
  const { bytes, starts, ends } = fields
  const offsets = new Int32Array(starts.length + 1)
  const index = new Int32Array(starts.length).fill(-1)
  const misfits = new Set<number>()
  const items: (string | null)[] = []
  const itemFieldIndexes: number[] = []
  for (let i = 0; i < starts.length; i++) {
    const start = trimStart(bytes, starts[i], ends[i])
    if (start < ends[i] && !isNullField(scanner, bytes, start, trimEnd(bytes, start, ends[i]))) {
      const arrayItems = splitJsonArray(decodeFieldAt(fields, i))
      if (arrayItems) index[i] = i
      else misfits.add(i)
      for (const item of arrayItems ?? []) itemFieldIndexes[items.push(item) - 1] = i
    }
    offsets[i + 1] = items.length
  }
  const itemFields = createFieldSpans(items)
  const convertedItems = convertDeclared(
    itemFields,
    { ...conversion, currency: MIXED_CURRENCIES, type: (conversion.type as NestedType).fields[0].type },
    scanner,
  )
  let { typeFlags } = convertedItems
  for (const item of convertedItems.misfits) {
    misfits.add(itemFieldIndexes[item])
    // A misfit item may still have type flags that determine how the other items are parsed.
    typeFlags |= classifyField(scanner, itemFields.bytes, itemFields.starts[item], itemFields.ends[item]) & ~T.IRREGULAR
  }
  for (const field of misfits) index[field] = -1
  const column = makeColumn(conversion.type, starts.length, { index, ...offsetsToSpans(offsets), children: [convertedItems.column] })
  return { column, typeFlags, currency: NO_CURRENCY, firstFields: [], misfits: Int32Array.from(misfits).sort() }
}

/**
 * Returns the text of each item of the JSON array `text`, or undefined if it is invalid. Numbers stay text, as `JSON.parse` would round
 * them.
 */
function splitJsonArray(text: string): (string | null)[] | undefined {
  try {
    if (!Array.isArray(JSON.parse(text))) return undefined
  } catch {
    return undefined
  }
  const items: string[] = []
  let depth = 0
  let start = 0
  for (const { 0: token, index } of text.matchAll(/"[^"\\]*(?:\\.[^"\\]*)*"|[[\]{},]/g)) {
    if (depth === 1 && (token === ',' || token === ']')) items.push(text.slice(start, index).trim())
    if (token === '[' || token === '{') depth++
    else if (token === ']' || token === '}') depth--
    if (depth === 1 && (token === ',' || token === '[')) start = index + 1
  }
  const texts = items
    .filter((item) => item !== '')
    .map((item): string | null => (item[0] === '"' || item === 'null' ? JSON.parse(item) : item))
  // JSON can escape a lone surrogate, which UTF-8 cannot hold.
  return texts.every((item) => item === null || item.isWellFormed()) ? texts : undefined
}

function createFieldSpans(texts: (string | null)[]): FieldSpans {
  const bytes = new TextEncoder().encode(texts.join('\n') + '\n'.repeat(PADDING))
  const starts = new Int32Array(texts.length)
  const ends = new Int32Array(texts.length)
  let offset = 0
  for (const [i, text] of texts.entries()) {
    starts[i] = offset
    offset += Buffer.byteLength(text ?? '') + 1
    ends[i] = text === null ? starts[i] - 1 : offset - 1
  }
  return { bytes, starts, ends }
}
